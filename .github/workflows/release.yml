# A tag such as v0.1.0 drafts a release, with an archive for each platform.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, platform: linux_amd64 }
          - { runner: ubuntu-22.04-arm, platform: linux_arm64 }
          - { runner: macos-15-intel, platform: darwin_amd64 }
          - { runner: macos-15, platform: darwin_arm64 }
          - { runner: windows-2025, platform: windows_amd64 }
    runs-on: ${{ matrix.runner }}
    env:
      # Spares the Windows build an assembler.
      AWS_LC_SYS_PREBUILT_NASM: "1"
      CARGO_PROFILE_RELEASE_CODEGEN_UNITS: "1"
      CARGO_PROFILE_RELEASE_LTO: fat
      NAME: esker_${{ github.ref_name }}_${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 install --locked --path . --root "$NAME" --no-track
      - name: Apply the example
        run: |
          "$NAME/bin/esker" -chdir=examples/hello apply -auto-approve
          "$NAME/bin/esker" -chdir=examples/hello destroy -auto-approve
      - name: Pack
        run: |
          "$NAME/bin/esker" man "$NAME/share/man/man1"
          mkdir "$NAME/share/completions" archives
          for shell in bash fish powershell zsh; do
            "$NAME/bin/esker" completions "$shell" >"$NAME/share/completions/esker.$shell"
          done
          cp LICENSE README.md "$NAME"
          tar -czf "archives/$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: archives

  draft:
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes -- *.tar.gz SHA256SUMS
