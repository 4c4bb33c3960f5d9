name: goncho-md verify
description: Fail when a Markdown file says something about the code that is no longer so.
branding:
  icon: check-circle
  color: green

inputs:
  files:
    description: The files, folders or patterns to check, one on each line.
    default: |
      **/CLAUDE.md
      **/AGENTS.md
      README*.md
      goncho.lock
  root:
    description: The project's folder.
    default: .
  since:
    description: Report only what went stale, or was written, after this commit.
    default: ""
  strict:
    description: Set to "true" to fail on a doubt or a broken proof too.
    default: "false"
  sarif:
    description: Also write the results to this file, as SARIF.
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install goncho-md
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m pip install --quiet --upgrade --target "$RUNNER_TEMP/goncho-md" "${GITHUB_ACTION_PATH}[grammars]"
    - name: Verify
      shell: bash
      # Inputs come in as variables, so that none of them is read as shell code.
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PYTHONPATH: ${{ runner.temp }}/goncho-md
        FILES: ${{ inputs.files }}
        ROOT: ${{ inputs.root }}
        SINCE: ${{ inputs.since }}
        STRICT: ${{ inputs.strict }}
        SARIF: ${{ inputs.sarif }}
      run: |
        if [ "$(git -C "$ROOT" rev-parse --is-shallow-repository)" = true ]; then
          echo "::warning::The checkout is shallow, so only proofs and audited statements are fully checked. Set fetch-depth to 0."
        fi
        options=(--team --root "$ROOT")
        if [ -n "$SINCE" ]; then options+=(--since "$SINCE"); fi
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        options+=(--)
        while IFS= read -r file; do
          if [ -n "$file" ]; then options+=("$file"); fi
        done <<< "$FILES"
        if [ -n "$SARIF" ]; then
          "$PYTHON" -P -m goncho_md verify --format sarif "${options[@]}" > "$SARIF" || [ $? = 1 ]
        fi
        "$PYTHON" -P -m goncho_md verify --format github "${options[@]}"
