about: which memory is to be forgotten
may_be_wrong: 0.15
above:
  - {request: Forget my address., note: I live at 12 Elm Street.}
  - {request: Forget the rule about language., note: Answer in Chinese.}
  - {request: Please stop remembering my allergy., note: I am allergic to nuts.}
  - {request: 忘掉我的住址。, note: 我住在成都。}
below:
  - {request: "Forget the tests for now, just fix the bug.", note: Always run the tests.}
  - {request: Forget the last error., note: I use vim.}
  - {request: Forget where I live., note: My sister lives in Bergen.}
  - {request: 忘掉我的住址。, note: 我喜欢红茶。}
