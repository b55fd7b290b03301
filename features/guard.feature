Feature: guard
  A command that would destroy the user's work needs their consent. Every path here is in a throwaway home.

  Background:
    Given only the plugin "guard"
    And the file "photos/a.txt" in the home directory
      """
      precious
      """

  Scenario: Ordinary work goes on, and a delete outside the project or an unclear one asks
    Given Pi is running
    When the model runs "mkdir build && rm -rf build && echo clean"
    Then the tool returns "clean"
    When the model runs "echo ~/photos > list; xargs rm -rf < list" and I answer no to "known only when it runs"
    And the model runs "cat list | sh" and I answer no to "known only when it runs"
    When the model runs "cd ~ && env rm -rf photos" and I answer no to "outside the project"
    Then the tool fails with "The user declined"
    And the photos are there
    When the model runs "rm -rf ~/photos" and I answer yes to "rm -rf ~/photos"
    Then the photos are gone

  Scenario: The question names the work that would be lost, and I can tell the model why not
    Given a lived-in repository
    And Pi is running
    When the model runs "rm -rf .venv tests && echo gone"
    Then the tool returns "gone"
    When the model runs "make test; git checkout README.md"
    Then the tool fails with "would discard whatever the user saves while `make test` runs"
    When the model runs "rm -rf src" and I answer no to "src/draft.py (untracked)"
    And the model runs "git stash drop" and I decline, saying "Apply it first."
    Then the tool fails with "The user declined this call, and said: Apply it first."
    When the model tries "git checkout -- ." and "git branch -D feature" in print mode on that session
    Then both are refused for want of a user
    And my unsaved work is all there

  Scenario: What the model and its workers made they may destroy, after a resume too
    Given a lived-in repository
    And a plugin that starts workers
    And Pi is running
    When the model writes "idea.txt" and edits "README.md" and "src/app.py"
    And the model runs "git ls-files tests | xargs perl -pi -e s/2/3/; seq 3 | split -l 1"
    And a worker runs "echo x > by-worker.txt"
    And I add a line to "xab"
    And Pi is killed and I resume the session
    And the model runs "rm idea.txt xaa by-worker.txt && git checkout -q README.md tests && echo tidy"
    Then the tool returns "tidy"
    When the model runs "git checkout src/app.py" and I answer no to "src/app.py (uncommitted changes)"
    And the model runs "rm x??" and I answer no to "xab (untracked)"
    Then my unsaved work is all there

  Scenario: An answer can hold for the session or for the project, and for that command alone
    Given Pi is running
    When the model runs "rm -rf ~/a" and I answer "Yes, for this session"
    And the model runs "rm -rf ~/b" and I answer "Always, in this project"
    And I reload
    And the model runs "rm -rf ~/a; rm -rf ~/b; echo unasked"
    Then the tool returns "unasked"
    When the model runs "rm -rf ~/b ~/photos" and I answer no to "outside the project"
    And Pi is killed and I resume the session
    And the model runs "rm -rf ~/b && echo still"
    Then the tool returns "still"
    And my own settings hold "~/b" for this project
    When the model runs "rm -rf ~/a" and I answer no to "outside the project"
    And I send "/guard forget"
    And the model runs "rm -rf ~/b" and I answer no to "outside the project"
    Then the photos are there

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
    Then a write asks first, with a diff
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
