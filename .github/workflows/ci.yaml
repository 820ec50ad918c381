# Tests every change. A tag such as v0.1.0 is then released: the image and the chart go to the repository owner's
# packages, and everything in dist/ to a GitHub release.
name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions:
  contents: read

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    name: ${{ matrix.command }}
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, make check-chart]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the checks compare with the released commit
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: operator/go.mod
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2 # for the control plane, Helm and Prometheus
      - run: ${{ matrix.command }}

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
      RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: operator/go.mod
          cache: false # a release is built from nothing but its source
      - uses: mamba-org/setup-micromamba@v2
      - uses: azure/setup-helm@v4
        with:
          version: v4.2.0
      - name: Name the image and the chart
        run: |
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/belay-operator" >> "$GITHUB_ENV"
          echo "CHARTS=oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts" >> "$GITHUB_ENV"
      - run: go install github.com/google/go-containerregistry/cmd/crane@v0.22.1
      - run: make dist check-dist
      - name: Push the image and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          images=()
          for archive in dist/*-image.tar; do
            platform=${archive#"dist/belay-$VERSION-"}
            pushed=$(crane push "$archive" "$IMAGE:$VERSION-${platform%-image.tar}")
            images+=(--manifest "$pushed")
          done
          crane index append --docker-empty-base "${images[@]}" --tag "$IMAGE:$VERSION"
          helm push "dist/belay-${VERSION#v}.tgz" "$CHARTS"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          flags=(--verify-tag --title "$VERSION" --notes-file CHANGELOG.md)
          if [[ $VERSION == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$VERSION" "${flags[@]}" dist/*
