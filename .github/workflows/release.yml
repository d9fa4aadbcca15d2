# Once CI has passed on main: keeps a pull request with the next versions open, and publishes when it is merged.
name: Release

on:
  workflow_run:
    workflows: [CI]
    branches: [main]
    types: [completed]

permissions: {}

concurrency: release

jobs:
  packages:
    # Only the commit that CI has just tested, and never a fork's branch of the same name.
    if: >-
      github.event.workflow_run.conclusion == 'success' &&
      github.event.workflow_run.event == 'push' &&
      github.event.workflow_run.head_sha == github.sha
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    outputs:
      version: ${{ steps.program.outputs.version }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - run: npm run build
      - id: changesets
        uses: changesets/action@v1
        with:
          version: npm run release:version
          publish: npm run release:publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
      - id: program
        if: steps.changesets.outputs.published == 'true'
        run: jq -r '.[] | select(.name == "@fairlead/ccm") | "version=\(.version)"' <<<"$PUBLISHED" >>"$GITHUB_OUTPUT"
        env:
          PUBLISHED: ${{ steps.changesets.outputs.publishedPackages }}

  program:
    needs: packages
    if: needs.packages.outputs.version != ''
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: write
      packages: write
    env:
      VERSION: ${{ needs.packages.outputs.version }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - run: npm run binary -- --out build/release/fairlead-linux-x64
      - uses: actions/download-artifact@v5
        with:
          name: image
          path: build
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Name the image, and make a chart and manifests that name it
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          echo "IMAGE=$image:$VERSION" >>"$GITHUB_ENV"
          docker load --input build/fairlead-image.tar
          docker tag "fairlead:$VERSION" "$image:$VERSION"
          sed -i "s|repository: fairlead|repository: $image|" deploy/chart/values.yaml
          sed -i "s|image: 'fairlead:|image: '$image:|" deploy/manifests/*.yaml
          helm package deploy/chart --destination build/release
          cp deploy/manifests/*.yaml build/release
          cd build/release && sha256sum -- * >../SHA256SUMS
      - name: Publish them
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$IMAGE"
          gh release upload "@fairlead/ccm@$VERSION" build/release/* build/SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
