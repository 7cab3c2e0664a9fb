about: whether a sentence is worth remembering
may_be_wrong: 0.15
above:
  - text: I have a greyhound.
  - text: My team works in two-week sprints.
  - text: We migrated CI to Buildkite.
  - text: From now on, write commit messages in the imperative.
  - text: I stopped learning Korean.
  - text: 我是一名数据工程师。
  - text: 以后回答都简短一点。
  - text: Vivo en Valencia.
below:
  - text: Use pip for this one.
  - text: I always forget this flag.
  - text: I love how clean that looks.
  - text: Suppose I lived in Rome.
  - text: Don't touch the config for now.
  - text: Rename the variable to total.
  - text: 我喜欢你刚才那个写法。
  - text: 我每次跑到这里都会卡住。
  - text: Hoy estoy muy cansado.
  - text: このテストはいつも落ちる。
