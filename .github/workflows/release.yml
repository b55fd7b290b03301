# docs/releasing.md describes this. The steps are those of the `release` command, in release/.
name: Release

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: release
  cancel-in-progress: false

jobs:
  propose:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # the branch release/next
      pull-requests: write # its pull request
    outputs:
      due: ${{ steps.due.outputs.tags }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # with the tags
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          version: "0.14.0"
          enable-cache: false
      - id: due
        run: |
          tags=$(uv run --package piplug-release release due)
          echo "tags=$tags" >> "$GITHUB_OUTPUT"
      - run: |
          gh auth setup-git
          uv run --package piplug-release release propose
        env:
          GH_TOKEN: ${{ github.token }}

  checks:
    needs: propose
    if: needs.propose.outputs.due != ''
    permissions:
      contents: read
    # actionlint does not know the `$/` form yet.
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository]

  build:
    needs: checks
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          version: "0.14.0"
          enable-cache: false
      - run: uv run --package piplug-release release build
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist
          path: dist/
          if-no-files-found: error
          overwrite: true

  # The only job that can get an identity token. It builds nothing and installs no Python package.
  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: pypi
    permissions:
      contents: read
      id-token: write # trusted publishing and attestations
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          version: "0.14.0"
          enable-cache: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: dist/
      - run: python3 -m piplug_release publish --index-url "$INDEX_URL" --upload-url "$UPLOAD_URL"
        env:
          INDEX_URL: ${{ vars.INDEX_URL }}
          UPLOAD_URL: ${{ vars.UPLOAD_URL }}
          PYTHONPATH: release/src

  tag:
    needs: publish
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # tags and releases
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: dist/
      - run: |
          gh auth setup-git
          python3 -m piplug_release tag
        env:
          GH_TOKEN: ${{ github.token }}
          PYTHONPATH: release/src
