Feature: undo
  The files that edit and write changed go back, turn by turn, with no git and no tokens.

  Background:
    Given only the plugin "undo"
    And a script with a BOM, CRLF and its own mode, in a folder without git

  Scenario: Two turns are undone after a restart, and redone
    Given Pi is running
    When the model edits the script to say "two" and runs a command
    And the model writes "new/deep/b.txt"
    And Pi is restarted with "--continue"
    And I answer yes to "/undo", which shows "new/deep/b.txt (deleted)"
    Then the project holds only the script
    When I answer no to "/undo", which shows "-echo two⏎+echo one"
    Then the script says "two"
    When I answer yes to "/undo", which shows "also ran shell commands"
    Then the script is exactly as it was
    And the model got 5 requests
    When I send "/undo"
    Then one notice says "Nothing to undo"
    When I answer yes to "/redo", which shows "+echo two"
    Then the script says "two"
    When I send "and now?"
    Then the model is told "Undone: run.sh" and "Redone: run.sh"

  Scenario: A later change is never overwritten without asking
    Given Pi is running
    When the model edits the script to say "two" and runs a command
    And I change the script to say "mine"
    Then "/undo" in print mode fails and says "has a later change"
    And the script says "mine"
    When I answer yes to "/undo", which shows "has a later change, which would be overwritten"
    Then the script is exactly as it was
    When I answer yes to "/redo", which shows "+echo mine"
    Then the script says "mine"

  Scenario: In print mode, a file that cannot be restored is a failure
    Given Pi is running
    When the model edits the script to say "two" and runs a command
    And I put a folder in the script's place
    Then "/undo" in print mode fails and says "Not restored: run.sh"

  @linux
  Scenario: An undo that runs out of space changes nothing, and can be repeated
    Given a large file
    And Pi is running with its history in memory
    When the model edits the script and shortens the large file
    And plugins have room for only half of it
    And I answer yes to "/undo", which shows "+echo one"
    Then one notice says "(File too large), so nothing was changed"
    And both files are as the model left them
    When they have room again
    And I answer yes to "/undo", which shows "+echo one"
    Then the script is exactly as it was
    And the large file is whole

  Scenario: A worker's edit and a queued message each belong to the right turn
    Given a plugin that starts children
    And Pi is running
    When a child edits the script to say "two"
    And the model writes "a.txt", and then "b.txt" for a message queued meanwhile
    And I answer yes to "/undo", which shows "b.txt (deleted)"
    And I answer yes to "/undo", which shows "a.txt (deleted)"
    And I answer yes to "/undo", which shows "+echo one"
    Then the script is exactly as it was

  Scenario: Local history in the terminal
    Given Pi is open in a terminal 50 columns wide
    And the model will edit the script to say "two"
    When I enter "change it"
    Then the screen shows "Edited."
    When I enter "/local-history"
    Then the screen shows "Local history"
    When I press "enter"
    Then the screen shows "Cancel"
    When I press "enter"
    Then the screen shows "Undone: run.sh."
    And the script is exactly as it was
