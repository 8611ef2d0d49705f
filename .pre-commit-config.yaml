# After `make install`: .venv/bin/pre-commit install. The hooks use the versions that `make lint` uses.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: import-linter
        name: import contracts
        entry: .venv/bin/lint-imports
        language: system
        files: ^src/
        pass_filenames: false
      - id: no-films-or-weights
        name: no films, weights or secrets
        entry: These belong in DVC, in MLflow or outside the repository
        language: fail
        files: (?i)\.(dcm|nii|nii\.gz|onnx|pt|pth|ckpt|safetensors|db|env)$
