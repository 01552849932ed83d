name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  # OpenSSL takes its random bytes from this library, and does not ask for it to be linked.
  CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C link-arg=bcrypt.lib

jobs:
  wheel:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      # Linux builds in a container, and so does its OpenSSL. Windows uses the unmodified OpenSSL.
      - if: runner.os == 'macOS'
        run: bindings/build-openssl >> "$GITHUB_ENV"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
          before-script-linux: |
            dnf install -y perl-core
            bindings/build-openssl > /tmp/openssl.env
            set -a && . /tmp/openssl.env && set +a
      - run: pip install --no-index --find-links dist talonario
      - run: talonario demo
      - uses: actions/upload-artifact@v4
        with:
          name: package-wheel-${{ matrix.os }}
          path: dist/*.whl

  native:
    strategy:
      matrix:
        # The directories are those that JNA searches. The oldest Ubuntu links against the oldest glibc.
        include:
          - { os: ubuntu-22.04, directory: linux-x86-64, library: libtalonario.so }
          - { os: ubuntu-22.04-arm, directory: linux-aarch64, library: libtalonario.so }
          - { os: macos-15, directory: darwin-aarch64, library: libtalonario.dylib }
          - { os: macos-15-intel, directory: darwin-x86-64, library: libtalonario.dylib }
          - { os: windows-2025, directory: win32-x86-64, library: talonario.dll }
    runs-on: ${{ matrix.os }}
    env:
      CARGO_PROFILE_SMALL_STRIP: symbols
    steps:
      - uses: actions/checkout@v5
      - if: runner.os != 'Windows'
        run: bindings/build-small
      - if: runner.os == 'Windows'
        run: cargo build --locked --config bindings/small/config.toml --profile small -p talonario-bindings
      - run: mkdir -p native/${{ matrix.directory }} && cp target/small/${{ matrix.library }} "$_"
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: native-${{ matrix.directory }}
          path: native

  jar:
    needs: native
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - &java
        uses: actions/setup-java@v5
        with: { distribution: temurin, java-version: "25" }
      - &maven
        run: |
          mvn -B -q dependency:unpack -Dartifact=org.apache.maven:apache-maven:3.10.3:tar.gz:bin -DoutputDirectory="$RUNNER_TEMP"
          echo "$RUNNER_TEMP/apache-maven-3.10.3/bin" >> "$GITHUB_PATH"
        working-directory: kotlin
      - run: kotlin/generate
      - uses: actions/download-artifact@v5
        with:
          pattern: native-*
          merge-multiple: true
          path: kotlin/generated/native
      - run: mvn -B -ntp -f kotlin package
      - uses: actions/upload-artifact@v4
        with:
          name: package-jar
          path: kotlin/target/*.jar

  aar:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - *java
      - *maven
      - run: rustup target add aarch64-linux-android armv7-linux-androideabi x86_64-linux-android
      - run: cargo install --locked cargo-ndk
      - run: kotlin/android/aar
      - uses: actions/upload-artifact@v4
        with:
          name: package-aar
          path: kotlin/target/talonario.aar

  xcframework:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
      - run: tests/suites/swift
      - run: zip -qry talonario-swift.zip swift -x '*/.build/*'
      - uses: actions/upload-artifact@v4
        with:
          name: package-swift
          path: talonario-swift.zip

  draft:
    if: github.ref_type == 'tag'
    needs: [wheel, jar, aar, xcframework]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: package-*
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag
        env:
          GH_TOKEN: ${{ github.token }}
