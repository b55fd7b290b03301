Feature: presets
  Named models with a thinking level. The saved default never changes.

  Background:
    Given only the plugin "presets"
    And the global settings
      """
      {"presets": {
        "fast": {"provider": "scripted", "model": "text"},
        "gone": {"provider": "elsewhere", "model": "text"},
        "deep": {"provider": "scripted", "model": "reasoning", "thinkingLevel": "max"},
        "light": {"model": "scripted/reasoning", "thinkingLevel": "Low"}
      }}
      """
    And the settings file is noted

  Scenario: Saving the current choice
    Given Pi is running with "--model scripted/reasoning --thinking medium"
    When I send "/preset save Daily work"
    Then the last notice is "Saved the preset Daily work: scripted/reasoning · medium"
    When I save it as "FAST" and agree to replace that
    And Pi is restarted
    And I send "/preset fast"
    Then the last notice is "Preset fast: scripted/reasoning · thinking medium"
    When I send "/preset save"
    Then one notice says "Give it a name"

  Scenario: By name and from a menu
    Given a gateway that has a model called "elsewhere/text"
    And Pi is running
    When I send "/preset DEEP"
    Then the last notice is "Preset deep: scripted/reasoning · thinking high (it has no level max)"
    When I choose "light" from /preset
    And I send "/preset gone"
    Then one notice says "The preset gone: No available model is called"
    When I send "/preset slow"
    Then one notice says "No preset is called"
    When I send "hello"
    Then the request went to "reasoning" at "low"
    And the settings file is unchanged

  Scenario: A name is typed as it is shown, and a model may repeat its provider
    Given the global settings
      """
      {"presets": {"very \u001b[1m deep\n": {"provider": "Scripted", "model": "scripted/reasoning"}}}
      """
    And Pi is running
    When I send "/preset very deep"
    Then one notice says "Preset very deep: scripted/reasoning"

  Scenario: Keys
    Given Pi is open in a terminal
    Then these keys give these notices
      | alt+.         | Preset deep:                                   |
      | alt+.         | Preset light:                                  |
      | alt+. alt+.   | Preset deep:                                   |
      | alt+,         | Preset fast:                                   |
      | alt+shift+tab | scripted/text has no other thinking level      |
      | ␛4            | Preset light: scripted/reasoning               |
      | alt+shift+tab | Thinking level: minimal                        |
      | ␛-            | Thinking level: off                            |
      | alt+shift+tab | Thinking level: high                           |
      | alt+5         | There is no preset 5                           |
      | alt+1         | Preset fast:                                   |
    And the screen does not show "conflict"
    And the settings file is unchanged

  Scenario: The flag decides the first request, and a reload does not apply it again
    Given Pi is running with "--preset light"
    When I send "hello"
    Then the request went to "reasoning" at "low"
    When I send "/preset fast"
    And I reload
    And I send "hello"
    Then the request went to "text" at "none"

  Scenario: Print mode takes the flag, and sends nothing if it is wrong
    Then "--preset light -p hello" exits with 0
    And the request went to "reasoning" at "low"
    And "--preset ligth -p hello" exits with 1 and says "There are: light"
    And the model got 1 request

  Scenario: A wrong flag hands the first prompt back, and a bad preset costs only itself
    Given the project settings
      """
      {"presets": {"fast": null, "typo": {"model": "text", "thinking": "low"}, "light": {"thinkingLevel": "high"}}}
      """
    And Pi is running with "--approve --preset fast"
    When I send "hello"
    Then the editor holds "hello"
    And the model got 0 requests
    And one notice says "presets.typo: "thinking" is not provider, model, thinkingLevel, tools or instructions"
    When I send "/preset light"
    And I send "hello"
    Then the request went to "reasoning" at "high"

  Scenario: A presets.json with tools and instructions works, and keeps the prompt cache
    Given presets to plan and to implement, in the format of Pi's own example
    And Pi is running with "--preset plan"
    When the model calls "write"
    Then the tool fails with "allows only these tools: read, grep, find, ls"
    When the model calls "ls"
    Then the model was told "You are planning." 1 time
    When I send "/preset light"
    And I send "/preset implement"
    And the model calls "write"
    Then the tool returns "made.txt"
    And the model was told "You are implementing." 1 time
    And the model was told "no longer apply" 0 times
    When I send "/preset none"
    And the model calls "ls"
    Then the tool returns "made.txt"
    And the model was told "no longer apply" 1 time
    And each request only added to the one before

  Scenario: A preset's tools and instructions outlast a restart and a compaction
    Given presets to plan and to implement, in the format of Pi's own example
    And the global settings
      """
      {"compaction": {"keepRecentTokens": 1}}
      """
    And Pi is running
    When I send "/preset plan"
    And I send "hello"
    And Pi is restarted with "--continue"
    And the model calls "write"
    Then the tool fails with "allows only these tools"
    And the model was told "You are planning." 1 time
    When the conversation is compacted
    And I send "hello"
    Then the model was told "You are planning." 1 time
    When the next request overflows the context
    Then the model was told "You are planning." 1 time
    When I send "/preset typo"
    Then one notice says "The preset typo: Pi has no tool called reed."
    When the model calls "write"
    Then the tool fails with "allows only these tools"

  Scenario: A preset's limit on tools binds a child agent too
    Given presets to plan and to implement, in the format of Pi's own example
    And Pi is running with the preset "plan" and a plugin that starts children
    When a child tries to write
    Then the model was told "allows only these tools" 1 time
