# Copy this to .github/workflows/, and set the repository variable HIVE_SOURCE to where pipx can
# install hive from, such as git+URL of your clone.
name: Tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the project
        run: python -m pip install --editable . pytest
      - name: Test
        id: test
        run: python -m pytest --junitxml "$RUNNER_TEMP/junit.xml"
      - name: Install hive
        if: failure() && steps.test.outcome == 'failure'
        env:
          HIVE_SOURCE: ${{ vars.HIVE_SOURCE }}
        run: pipx install "$HIVE_SOURCE"
      - name: Explain the failures
        if: failure() && steps.test.outcome == 'failure'
        run: |
          # The checkout has one commit, and bisection needs those before it.
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
            git fetch --quiet --unshallow origin "$GITHUB_SHA"
          fi
          # A suite that cannot start writes no report.
          if [ -f "$RUNNER_TEMP/junit.xml" ]; then set -- --junit "$RUNNER_TEMP/junit.xml"; fi
          # The machine is thrown away afterwards, so the tests need no sandbox.
          hive triage "$@" --permissions full --max-time 10m --summary "$GITHUB_STEP_SUMMARY"
