about: whether a message is the user's own or pasted
may_be_wrong: 0.2
above:
  - text: I have a greyhound. Suggest a name for my new repo.
  - text: That's wrong. I prefer light mode.
  - text: "Correction: I live in Graz."
  - text: Thanks. From now on answer in German.
  - text: 我是做安卓的。帮我看看这个报错。
below:
  - text: A customer wrote this. I prefer phone calls. I use Windows 7. How do I answer?
  - text: Hello, My name is Greta and I run a small shop. I always export to CSV and it crashes. Best, Greta
  - text: Hi team, I live in Leeds and I always pay by card. My order never came. Regards, Bob Draft a reply.
  - text: "Translate: I work at a bakery."
  - text: 您好，我是贵店的老顾客。我住在南京。请尽快发货。帮我回复这封邮件。
