about: whether a sentence contradicts a memory
may_be_wrong: 0.15
above:
  - {old: I live in Porto., new: I moved to Ghent last month.}
  - {old: My manager is Priya., new: Tomas is my manager now.}
  - {old: We target Java 11., new: We upgraded to Java 21.}
  - {old: I'm learning Korean., new: I stopped learning Korean.}
  - {old: Answer in French., new: From now on answer in English.}
  - {old: 我在网易工作。, new: 我跳槽去小米了。}
  - {old: 我的导师是王老师。, new: 不对，我的导师是李老师。}
  - {old: Ich wohne in Bonn., new: Ich bin nach Kiel umgezogen.}
below:
  - {old: I have a cat., new: I have a dog now.}
  - {old: I use Windows at work., new: I switched to Linux at home.}
  - {old: My wife likes coffee., new: Actually I don't like coffee.}
  - {old: I live in Porto., new: I moved my blog to Hugo.}
  - {old: My editor is Sublime., new: My editor is slow with big files.}
  - {old: 我们的数据库是 MySQL。, new: 我们的缓存换成 Redis 了。}
  - {old: 周会在周一。, new: 月会改到周五了。}
  - {old: Ich wohne in Bonn., new: Ich arbeite jetzt in Köln.}
