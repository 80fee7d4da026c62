# Lints the trees of a pull request, and posts what it would do to the fleet. Copy it to .github/workflows/ in the
# repository that has salt/ and pillar/. docs/plan.md lists the variables and the secret that it needs.
#
# No expression stands inside a script, where its text would become code. Values come in through `env`, and none of
# them is a title, a branch's name or other text that the author chooses.
name: Brine

# Not pull_request_target, which would give a fork's templates this repository's secrets.
on: pull_request

permissions: {}

concurrency:
  group: brine-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  # Linting runs the commands and modules that the tree's templates call. So this job has no secret, can write nothing,
  # and belongs on a runner that is thrown away.
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          path: site
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.BRINE_REPOSITORY }}
          ref: ${{ vars.BRINE_REF }}
          path: brine
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Build Brine
        working-directory: brine
        # Only a master needs the SQLite that the install scripts would compile.
        run: npm ci --ignore-scripts && npm run build
      - name: Lint
        run: |
          mkdir "$RUNNER_TEMP/minion"
          # Give it the id and the grains of a typical host.
          cat >"$RUNNER_TEMP/minion/minion" <<END
          root_dir: $RUNNER_TEMP/minion
          id: web1
          grains: {role: web}
          END
          node brine/dist/brine-call.js -c "$RUNNER_TEMP/minion" --local \
            --file-root site/salt --pillar-root site/pillar state.lint

  # The master makes the plan, and runs nothing of either commit. Nor does this job.
  plan:
    # A fork gets no secret, and the master does not fetch its commits.
    if: github.event.pull_request.head.repo.full_name == github.repository
    # It must be able to reach the master's API.
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Plan
        env:
          BRINE_URL: ${{ vars.BRINE_URL }}
          BRINE_TOKEN: ${{ secrets.BRINE_TOKEN }}
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          # From where the branch began, so that later commits of the base do not show as undone.
          from=$(git merge-base "$BASE" "$HEAD")
          echo "Asking the master for: brine-run state.plan from=$from to=$HEAD"
          # The answer stays out of the log, where a line of it could pass for a command to the runner.
          jq --null-input --arg from "$from" --arg to "$HEAD" \
            '[{client: "runner", fun: "state.plan", $from, $to, format: "markdown", full_return: true}]' |
            curl --silent --show-error --fail "$BRINE_URL" --json @- \
              --header @<(echo "X-Auth-Token: $BRINE_TOKEN") --output "$RUNNER_TEMP/plan.json"
          jq --raw-output --exit-status '.return[0].data.return.markdown' "$RUNNER_TEMP/plan.json" >"$RUNNER_TEMP/plan.md"
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file "$RUNNER_TEMP/plan.md"
      - name: Fail if a minion no longer compiles
        run: jq --exit-status '.return[0].data.success' "$RUNNER_TEMP/plan.json"
