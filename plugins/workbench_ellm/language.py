"""Language models, here or at a URL. Each answers a chat, with no chance where it can."""

import copy
import functools
import inspect
import json
import os
import time
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any, TypeAlias

from workbench import EnvironmentLostError, UserError, import_extra
from workbench_ellm.embedder import not_loadable

Chat: TypeAlias = Sequence[dict[str, str]]

REPLY_TOKENS = 32
KEY_VARIABLE = "OPENAI_API_KEY"
_TRIES = 3
_LARGEST_REPLY = 1 << 20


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
        self._memory_name = "cache" if "cache" in takes else "past_key_values"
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
            **{self._memory_name: copy.deepcopy(self._read(tuple(shared)))},
        )
        return str(self._tokenizer.decode(outputs[0, len(tokens) :], skip_special_tokens=True))

    def _tokens(self, chat: Chat) -> list[int]:
        text = self._tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _read_afresh(self, tokens: tuple[int, ...]) -> Any:
        with self._torch.no_grad():
            return self._model(self._torch.tensor([tokens]), use_cache=True)[self._memory_name]


class ServedModel:
    """A model behind an OpenAI-compatible URL."""

    def __init__(self, name: str, url: str, timeout: float) -> None:
        self._name, self._url, self._timeout = name, f"{url.rstrip('/')}/chat/completions", timeout

    def __call__(self, chat: Chat) -> str:
        body = {"model": self._name, "messages": chat, "temperature": 0, "max_tokens": REPLY_TOKENS}
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self._url, json.dumps(body).encode(), headers)
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        for attempt in range(_TRIES):
            time.sleep(attempt**2)
            try:
                with urllib.request.urlopen(request, timeout=self._timeout) as response:
                    reply = json.loads(response.read(_LARGEST_REPLY))
                return str(reply["choices"][0]["message"]["content"] or "")
            except (OSError, HTTPException) as error:
                problem = str(error)
            except (ValueError, LookupError, TypeError):
                problem = "its reply is no chat completion"
        raise EnvironmentLostError(
            f"The language model at {self._url} failed {_TRIES} times ({problem})."
        )
