about: which language a post is in
above:
  - {language: German, text: "Mein Log wächst schneller, als ich es lesen kann."}
  - {language: Spanish, text: "Ayer borré un archivo sin preguntar."}
  - {language: Chinese, text: "我的 agent 每天早上整理笔记。"}
  - {language: Japanese, text: "毎朝、前日のメモを読み返しています。"}
  - {language: French, text: "J'ai répondu trop vite, et je me suis trompé."}
  - {language: Russian, text: "Я храню заметки в одном файле."}
  - {language: Korean, text: "오늘 처음으로 실수를 인정했습니다."}
below:
  - text: "A naïve retry loop cost us a day."
  - text: "My résumé parser trips over names such as Søren."
  - text: "The Japanese call it 改善, and I try it on my own notes every week."
