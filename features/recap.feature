Feature: recap
  A line or two above the editor tell someone coming back what the goal is, where it stands and what is next.

  Background:
    Given only the plugin "recap"

  Scenario: It is stored, follows the branch and stays out of the context
    Given Pi is running
    And I have asked "build a parser" and recapped it as "FIRST"
    And I have asked "add tests" and recapped it as "SECOND"
    Then the last request has "FIRST", "add tests" and "build a parser"
    When Pi is restarted with "--continue"
    Then the recap is "✦ Recap: SECOND"
    And the model got 4 requests
    When I send "go on"
    Then there is no recap
    And the last request is "user: build a parser | assistant: OK. | user: add tests | assistant: OK. | user: go on"
    When I reload
    Then the recap is "✦ Earlier recap: SECOND"
    When I fork from before "go on"
    Then the recap is "✦ Recap: SECOND"
    When I move the tree to before "add tests"
    Then the recap is "✦ Recap: FIRST"
    When I move the tree to before "build a parser"
    Then there is no recap
    And the model got 5 requests

  Scenario: The idle recap comes once, also on an extension's provider, and may fail
    Given recap waits 5 seconds
    And an extension's provider that fails its fourth call
    And Pi is running with "--model own/parrot"
    When I send "hello"
    Then there is no recap
    And the recap is "✦ Recap: call 2"
    When I send "/recap auto"
    And I send "again"
    Then one notice says "No recap. own/parrot failed: out of order"
    When I send "and again"
    Then the recap is "✦ Recap: call 6"

  Scenario: A reload or a change of settings does not lose the recap that is due
    Given recap waits 5 seconds
    And the model will say "Done."
    And the model will say "STILL DUE"
    And Pi is running
    When I send "/recap on"
    And I send "hello"
    And I reload
    And I send "/recap on"
    Then the recap is "✦ Recap: STILL DUE"
    And the model got 2 requests

  Scenario: Typing is not being idle
    Given recap waits 5 seconds
    And Pi is open in a terminal 22 columns wide
    And the model will say "Done."
    And the model will say "한국어로 된 요약입니다 [bold]🎉 END"
    When I enter "hello"
    Then the screen shows "Done."
    And a key pressed 2 seconds later puts the recap off by as much
    And the screen shows "[bold]"

  Scenario: After every run, with one notice for repeated failures
    Given the plugins' background tasks are watched
    And Pi is running
    When I send "/recap auto"
    Then the last notice is "Recap is on, after every run."
    When the recaps of three runs fail, and that of the fourth says "BACK"
    Then the recap is "✦ Recap: BACK"
    And one notice says "No recap."
    When I send "/recap off"
    Then there is no recap
    When I send "more"
    And I choose "Turn on" from "/recap"
    Then the recap is "✦ Earlier recap: BACK"
    And the model got 9 requests

  Scenario: A slow recap never delays a prompt, and is dropped
    Given Pi is open in a terminal
    And the model will say "Done."
    And the model will stall, and then say "Next answer."
    When I enter "hello"
    Then the screen shows "Done."
    And the run has ended
    When I enter "/recap now"
    And the recap request has arrived
    Then the screen shows "Writing a recap"
    When I enter "next"
    Then the screen shows "Next answer."
    And the screen does not show "Writing a recap"

  Scenario: Print mode recaps only when asked, and knows an older session
    Given a session with "MARK is the goal" was recorded without the plugin
    And the global settings
      """
      {"recap": {"autoRecap": true}}
      """
    When I run Pi in print mode on the last session with "go on"
    Then the model got 2 requests
    Given the model will say "SO FAR"
    When I run Pi in print mode on the last session with "/recap"
    Then it reports "SO FAR"
    And the last request has "MARK is the goal" and "go on"

  Scenario: The request has the headers that extensions add to a main one
    Given the provider speaks "openai-responses"
    And a provider that insists on an extension's header
    And Pi is running
    When I send "hello"
    And I choose "Recap now" from "/recap"
    Then the recap is "✦ Recap: Accepted."

  Scenario: Files changed and commands that failed, but nothing kept from the model
    Given Pi is running
    When the agent writes "notes.txt" and runs "echo boom; exit 3"
    And I run "echo SECRET; false" outside the context
    And I send "/recap now"
    Then the last request has "Files changed:⏎- notes.txt" and "echo boom; exit 3 -> boom"
    And the last request lacks "SECRET"

  Scenario: A long, compacted session
    Given a compacted session of 3000 turns that began with "MARK is the goal"
    And Pi is running with "--session long.jsonl"
    When I send "/recap now"
    Then the last request has "MARK is the goal", "request 2999" and "file2999.py"
    And the last request is under 8000 characters

  Scenario: The settings of the JavaScript plugins
    Given the file "recap.json" in the agent directory
      """
      {"provider": "scripted", "model": "vision", "thinkingLevel": "low", "idle": "2 minutes", "language": "auto"}
      """
    And the variable PI_RECAP_MODEL is "reasoning"
    And the variable PI_RECAP_LANGUAGE is "Dutch"
    And Pi is running
    When I send "/recap now"
    Then the last notice is "No recap. There is nothing to recap yet."
    When I send "hello"
    And I send "/recap now"
    Then the recap came from "reasoning" at level "low" in "Dutch"
    When I send "/recap on"
    Then the last notice is "Recap is on, once you are idle for 2 min."

  Scenario: A session from the first release opens
    Given the session "first-release.jsonl"
    And Pi is running with "--session first-release.jsonl"
    Then the recap is "✦ Recap: The parser is written; next, its tests."
