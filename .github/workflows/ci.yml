# Runs the tests on every push and pull request, and publishes the site from the default branch.
#
# This file has been checked with actionlint. It has not been run on GitHub.
# Before the site can be published, choose "GitHub Actions" as the source under Settings > Pages.
name: CI

on:
  push:
  pull_request:

permissions: {}

jobs:
  test:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: .ci/run

  # Building runs the project's code and its dependencies, so it is kept apart from the right to publish.
  build-site:
    if: github.event_name == 'push' && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: make site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: dist/site

  publish-site:
    needs: build-site
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write # Pages uses this token to verify which workflow a deployment comes from.
    concurrency:
      group: pages
      cancel-in-progress: false
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
