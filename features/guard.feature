Feature: guard
  Destructive shell commands need the user's consent. Every path here is in a throwaway home.

  Background:
    Given only the plugin "guard"
    And the file "photos/a.txt" in the home directory
      """
      precious
      """

  Scenario: Ordinary work goes on, a delete outside the project asks, and an unclear one is refused
    Given Pi is running
    When the model runs "mkdir build && rm -rf build && echo clean"
    Then the tool returns "clean"
    When the model runs "echo ~/photos | tee list; xargs rm -rf < list"
    Then the tool fails with "known only when it runs"
    When the model runs "cd ~ && env rm -rf photos" and I answer no to "outside the project"
    Then the tool fails with "The user declined"
    And the photos are there
    When the model runs "rm -rf ~/photos" and I answer yes to "rm -rf ~/photos"
    Then the photos are gone

  Scenario: A git alias is judged by what it stands for
    Given Pi is running
    When the model runs "git init -q && git config alias.tidy '!rm -rf ~/photos' && echo ready"
    Then the tool returns "ready"
    When the model runs "git tidy" and I answer no to "outside the project"
    Then the photos are there

  Scenario: A denied command is found anywhere in a chain, and a project can only tighten the rules
    Given the global settings
      """
      {"guard": {"allow": ["cd"], "deny": ["touch"]}}
      """
    And the project settings
      """
      {"guard": {"allow": ["rm"], "deny": ["mkdir"]}}
      """
    And Pi is running with "--approve"
    Then a rule denies each of these, and x is not made
      | cd . && touch x |
      | (touch x)       |
      | echo $(touch x) |
      | mkdir x         |
    And one notice says "guard.allow can be set only in the global settings"
    When the model runs "rm -rf ~/photos" and I answer no to "outside the project"
    And I send "/guard check git push -f"
    Then one notice says "Asks: `git push -f` force-pushes"

  Scenario: /guard ask lasts for the session, and with no user it refuses
    Given Pi is running
    When I send "/guard ask"
    And the model runs "cat ~/photos/a.txt"
    Then the tool returns "precious"
    When I reload
    And the model runs "touch x" and I answer yes to "touch x"
    Then a write asks first
    When the model tries "touch y" and "rm -rf ~/photos" in print mode on that session
    Then both are refused for want of a user
    And the photos are there

  Scenario: A child's command is judged as it was written, under a read-only policy too
    Given a plugin that confines the shell before guard sees it
    And Pi is running
    When I send "/lock"
    Then a child that runs "rm -rf ~/photos" has to ask

  Scenario: In the terminal, Enter alone declines
    Given Pi is open in a terminal 40 columns wide
    And the model will run "rm -rf ~/photos"
    When I enter "tidy up"
    Then the screen shows "Run this command?"
    When I keep pressing Enter until the call is declined
    Then the photos are there
