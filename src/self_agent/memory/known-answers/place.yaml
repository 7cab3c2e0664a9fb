about: whether a memory holds for one project only
may_be_wrong: 0.15
above:
  - text: This repo uses pnpm.
  - text: Tests live in the spec folder.
  - text: Dieses Projekt nutzt Maven.
below:
  - text: Always write type hints.
  - text: I use vim.
  - text: My team meets at nine.
  - text: 我下周去西安出差。
