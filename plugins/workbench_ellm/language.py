"""A language model in this process, with greedy decoding."""

import copy
import functools
import inspect
import os
from collections.abc import Sequence
from typing import Any, TypeAlias

from workbench import UserError, import_extra
from workbench_ellm.embedder import not_loadable

Chat: TypeAlias = Sequence[dict[str, str]]

REPLY_TOKENS = 32


class LocalModel:
    """A causal model from Hugging Face or a folder."""

    def __init__(self, name: str) -> None:
        transformers, self._torch = (import_extra(m, "ellm") for m in ("transformers", "torch"))
        transformers.logging.disable_progress_bar()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self._model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
        except Exception as error:
            raise not_loadable(name, error) from error
        if not self._tokenizer.chat_template:
            raise UserError(f"'{name}' is no chat model. Choose one that is tuned on instructions.")
        # transformers has called it by both names.
        takes = inspect.signature(self._model.forward).parameters
        self._kv_cache_name = "cache" if "cache" in takes else "past_key_values"
        self._read = functools.lru_cache(1)(self._read_afresh)

    def __call__(self, chat: Chat) -> str:
        tokens = self._tokens(chat)
        # All but the last message is the same each time, and is most of the work.
        blank = self._tokens([*chat[:-1], chat[-1] | {"content": ""}])
        shared = os.path.commonprefix([tokens[:-1], blank])  # noqa: RUF071
        inputs = self._torch.tensor([tokens])
        outputs = self._model.generate(
            inputs,
            attention_mask=self._torch.ones_like(inputs),
            max_new_tokens=REPLY_TOKENS,
            do_sample=False,
            **{self._kv_cache_name: copy.deepcopy(self._read(tuple(shared)))},
        )
        return str(self._tokenizer.decode(outputs[0, len(tokens) :], skip_special_tokens=True))

    def _tokens(self, chat: Chat) -> list[int]:
        text = self._tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _read_afresh(self, tokens: tuple[int, ...]) -> Any:
        with self._torch.no_grad():
            return self._model(self._torch.tensor([tokens]), use_cache=True)[self._kv_cache_name]
