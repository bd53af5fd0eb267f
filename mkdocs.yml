site_name: rl-workbench
site_dir: build/site
strict: true
use_directory_urls: false
exclude_docs: "*.py"
theme:
  name: readthedocs
  # It would be fetched from another site.
  highlightjs: false
extra_css: [tables.css]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - getting-started.md
  - concepts.md
  - Game developers:
      - first-levels.md
      - first-platformer.md
      - games.md
      - style.md
      - search.md
      - designing.md
      - worlds.md
      - studio.md
      - level-files.md
      - ldtk.md
      - pack.md
      - levels.md
      - solver.md
      - platformer.md
  - Researchers:
      - first-experiment.md
      - tasks.md
      - agents.md
      - batched.md
      - remote.md
      - demonstrations.md
      - curricula.md
      - evolution.md
      - olgen.md
      - ellm.md
      - experiments.md
      - forks.md
      - results.md
      - loggers.md
      - checkpoints.md
  - Authors of algorithms:
      - first-agent.md
      - first-plugin.md
      - writing-agents.md
      - plugins.md
      - contributing.md
      - architecture.md
  - Results:
      - level-results.md
      - learning-results.md
      - benchmarks.md
  - Reference:
      - configuration.md
      - reference.md
      - troubleshooting.md
