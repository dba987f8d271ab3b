name: Wirecode
description: Run one task with the Wirecode coding agent, and get its answer as an output.
branding:
  icon: terminal
  color: blue

inputs:
  prompt:
    description: The task, in your own words. Put other people's text in input-file.
    required: true
  input-file:
    description: A file of material for the task. Nothing in it is run as a command or attached.
  model:
    description: A provider/model. Its key goes in this step's env.
  base-url:
    description: Another endpoint, whose key goes in WIRECODE_API_KEY.
  permission-mode:
    description: manual only reads, edits also changes files, and yolo also runs commands.
    default: manual
  allow:
    description: Allow rules, one a line.
  deny:
    description: Deny rules, one a line.
  append-system-prompt:
    description: More instructions.
  mcp-config:
    description: A file of MCP servers.
  output-schema:
    description: A JSON Schema file that the answer must fit.
  max-cost:
    description: Stop at this many US dollars. The model's price must be known.
  max-tokens:
    description: Stop at this many tokens, input plus output.
  max-steps:
    description: Stop after this many replies.
  working-directory:
    description: The folder to work in, where the paths above start too.
    default: .

outputs:
  text:
    description: The answer.
    value: ${{ steps.run.outputs.text }}
  structured-output:
    description: The answer as JSON, if a schema was given.
    value: ${{ steps.run.outputs.structured-output }}
  result-file:
    description: The path of a JSON file with the whole result, usage and cost included.
    value: ${{ steps.run.outputs.result-file }}

runs:
  using: composite
  steps:
    - name: Install Wirecode
      shell: bash
      env:
        UV_TOOL_DIR: ${{ runner.temp }}/wirecode/tools
        UV_TOOL_BIN_DIR: ${{ runner.temp }}/wirecode/bin
      run: sh "$GITHUB_ACTION_PATH/install.sh"
    - name: Run Wirecode
      id: run
      shell: bash
      env:
        # As data. An expression inside `run` would be pasted into the shell's code.
        ACTION_INPUTS: ${{ toJSON(inputs) }}
      run: python3 -I "$GITHUB_ACTION_PATH/scripts/github_action.py" "$RUNNER_TEMP/wirecode/bin/wirecode"
