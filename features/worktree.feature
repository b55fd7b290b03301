Feature: Working in a git worktree
  The conversation moves into a worktree and back, and the user decides what becomes of the work.

  Background:
    Given only the plugin "worktree,undo,guard"
    And a repository with uncommitted work

  Scenario: There and back in the terminal, and undoing the result
    Given Pi is open in a terminal 80 columns wide
    When I enter "/worktree lamp"
    Then the screen shows "You have uncommitted work in"
    When I press "down"
    And I press "enter"
    Then the screen shows "(worktree/lamp)"
    And the worktree "lamp" has the uncommitted work, uncommitted
    When I enter "write lamp.md"
    Then the screen shows "Wrote it."
    And the run has ended
    And the checkout is as it was
    When I enter "/worktree"
    Then the screen shows "→ lamp"
    When I press "enter"
    Then the screen shows "→ Leave"
    When I press "enter"
    Then the screen shows "Leave the worktree lamp"
    And the screen shows "lamp.md +1 -0"
    When I press "enter"
    Then the screen shows "Applied lamp to 1 file"
    And the checkout has gained only "lamp.md"
    When I enter "what now?"
    Then the model still has "write lamp.md"
    When I undo the last two steps
    Then the checkout is as it was

  Scenario: The first prompt waits for the move
    When I run Pi with "--worktree lamp -p" and the prompt "write lamp.md"
    Then it prints "Wrote it."
    And the worktree "lamp" has "lamp.md"
    And the checkout is as it was

  Scenario: The first prompt is not sent if the move fails
    When I run Pi with "--worktree list -p" and the prompt "write lamp.md"
    Then it fails with "cannot be called"
    And the model got 0 requests
    And the checkout is as it was

  Scenario: The model asks to enter and to leave
    Given Pi is running
    When the model enters "lamp", writes "lamp.md" and leaves, and I choose "Keep"
    Then the worktree "lamp" has "lamp.md"
    And the checkout is as it was
    When I send "/worktree apply lamp"
    Then the checkout has gained only "lamp.md"

  Scenario: Unmerged work is removed only after a yes
    Given Pi is running with "--worktree lamp"
    When I send "write lamp.md"
    And I send "/worktree exit remove" and answer "No"
    Then the worktree "lamp" has "lamp.md"
    When I send "/worktree exit remove" and answer "Yes, delete it"
    Then nothing is left of the worktree
