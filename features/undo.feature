Feature: undo
  Everything that the model changed goes back, turn by turn, and the user's own work stays.

  Background:
    Given only the plugin "undo"
    And a script with a BOM, CRLF and its own mode, in a folder without git

  Scenario: Two turns are undone after a restart, and redone
    Given Pi is running
    When the model edits the script to say "two"
    And the model writes "new/deep/b.txt"
    And Pi is restarted with "--continue"
    And I answer yes to "/undo", which shows "new/deep/b.txt (deleted)"
    Then the project holds only the script
    When I answer no to "/undo", which shows "-echo two⏎+echo one"
    Then the script says "two"
    When I answer yes to "/undo", which shows "+echo one"
    Then the script is exactly as it was
    And the model got 4 requests
    When I send "/undo"
    Then one notice says "Nothing to undo"
    When I answer yes to "/redo", which shows "+echo two"
    Then the script says "two"
    When I send "and now?"
    Then the model is told "Undone: run.sh" and "Redone: run.sh"

  @posix
  Scenario: Shell commands are undone in a repository with uncommitted work
    Given the project is a lived-in repository
    And Pi is running
    When the model only reads
    Then no snapshot has been taken
    When the model moves a file with git, runs sed on five files, edits one and formats it
    And I remember the files as "good"
    And the model runs "rm -rf src notes.txt && git -c user.name=m -c user.email=m@localhost commit -qam gone"
    And I send "/diff"
    Then one notice says "notes.txt (deleted)"
    When I answer yes to "/undo", which shows "made commits or moved branches"
    Then the files are as I remember "good"
    When I answer yes to "/undo", which shows "What git has staged stays staged.⏎7 files"
    Then the files are as I remember "start"

  @posix
  Scenario: What I save is never taken back
    Given Pi is running
    When the model edits the top of a long file, I change its end while it thinks, and it runs a command
    And I save "later.txt"
    And I send "/undo except nothing.txt"
    Then one notice says "nothing.txt is not among the files of this turn"
    When I answer yes to "/undo except during.txt", which shows "long.txt (other changes are kept)"
    Then the long file has only my change
    And the project holds "during.txt later.txt long.txt run.sh"

  Scenario: A change to the same lines is never overwritten without asking
    Given Pi is running
    When the model edits the script to say "two"
    And I change the script to say "mine"
    Then "/undo" in print mode fails and says "has a later change"
    And the script says "mine"
    When I answer yes to "/undo", which shows "has a later change, which would be overwritten"
    Then the script is exactly as it was
    When I answer yes to "/redo", which shows "+echo mine"
    Then the script says "mine"

  Scenario: In print mode, a file that cannot be restored is a failure
    Given Pi is running
    When the model edits the script to say "two"
    And I put a folder in the script's place
    Then "/undo" in print mode fails and says "Not restored: run.sh, because a folder"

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

  @posix
  Scenario: A worker's late changes belong to the turn that started it
    Given only the plugin "undo,agent-teams"
    And Pi is running
    When the model delegates a refactor, and the worker writes files before and after my next prompt
    And I answer yes to "/undo", which shows "Still working, and may write more"
    Then the script is exactly as it was
    And the project holds "early.txt late.txt run.sh"
    When the worker finishes
    And I answer yes to "/undo", which shows "2 files: early.txt, late.txt"
    Then the project holds only the script

  Scenario: A secret file is covered until Pi ends, and never copied to the disk
    Given an ignored ".env" with a key in it
    And Pi is running
    When the model edits another line of ".env"
    And I reload
    Then the history has no copy of the key
    When I answer yes to "/undo", which shows "its lines are not shown"
    Then ".env" is as it was
    When Pi is restarted with "--continue"
    And I answer yes to "/redo", which shows "the Pi that held it ended"
    Then ".env" is as it was

  @posix
  Scenario: Forgetting a project
    Given Pi is running
    When the model runs "echo made > made.txt"
    And I answer yes to "/undo forget", which shows "Your files stay as they are"
    And I send "/undo"
    Then one notice says "Nothing to undo"
    And no snapshot has been taken
    When the model runs "rm run.sh"
    And I answer yes to "/undo", which shows "run.sh (created)"
    Then the script is exactly as it was

  @posix
  Scenario: Rewinding the files and the conversation
    Given Pi is running
    When the model writes "a.txt"
    And the model runs "echo b > b.txt"
    And the model edits the script to say "two"
    And I rewind to "2. run echo b > b.txt · 1 file: b.txt" with "Files and conversation"
    Then the project holds "a.txt run.sh"
    And the script is exactly as it was
    And the editor holds "run echo b > b.txt"
    When I send "and now?"
    Then the model has been asked only "add a.txt" and "and now?"
    When I answer yes to "/redo", which shows "2 files: b.txt, run.sh"
    Then the script says "two"
    When I rewind to "2. add a.txt · 1 file: a.txt" with "Conversation only"
    Then the project holds "a.txt b.txt run.sh"

  Scenario: A fork offers to take the files back too
    Given Pi is running
    When the model writes "a.txt"
    And the model edits the script to say "two"
    And I fork from my last prompt and restore the files
    Then the script is exactly as it was
    When I answer yes to "/undo", which shows "a.txt (deleted)"
    Then the project holds only the script

  @posix
  Scenario: Pi is killed in the middle of a command
    Given Pi is running
    When the model edits the script to say "two"
    And Pi and its plugins are killed during a command that has deleted the script
    And Pi is restarted with "--continue"
    And I answer yes to "/undo", which shows "Pi ended while a command ran"
    Then the script says "two"

  @posix
  Scenario: Choosing files, the history, the diff and the tree in the terminal
    Given Pi is open in a terminal 50 columns wide
    And the model will edit the script to say "two" and write "extra.txt"
    When I enter "change it"
    Then the screen shows "Edited."
    And the run has ended
    When I enter "/diff"
    Then the screen shows "+echo two"
    When I close it
    Then typing "/undo except extra.txt r" offers "except extra.txt run.sh"
    And typing "/rewind 1 c" offers "1 conversation"
    When I enter "/local-history"
    Then the screen shows "Local history"
    When I press "enter"
    And I choose "Choose files…"
    And I choose "[x] extra.txt"
    And I choose "Undo 1 file"
    Then the screen shows "Undone: run.sh."
    And the script is exactly as it was
    And the project holds "extra.txt run.sh"
    When I enter "/redo"
    And I choose "Redo"
    Then the screen shows "Redone: run.sh."
    When I go to my first prompt in the tree
    And I choose "Restore"
    Then the terminal's editor holds "change it"
    And the project holds only the script
