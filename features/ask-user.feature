Feature: The model asks the user
  The model puts up to four questions to the user in one form, and gets the answers as the tool's result.

  Background:
    Given only the plugin "ask-user"
    And the model will ask about a database, features and a name

  Scenario: Answering in the terminal
    Given Pi is open in a terminal of 80 by 24
    When I enter "set it up"
    Then the screen shows "one file, no server"
    When I press "down"
    And I press "enter"
    Then the screen shows "Which features?"
    When I type "13and audit logs"
    And I press "enter"
    And I type "shop 2"
    And I press "enter"
    Then the screen shows "Login, Export, and audit logs"
    When I press "enter"
    Then the screen shows "Which database? Postgres"
    And the model was told
      """
      Which database?
        Chose: Postgres
      Which features?
        Chose: Login
        Chose: Export
        Wrote: and audit logs
      What is its name?
        Wrote: shop 2
      """

  Scenario: Changing an answer, and skipping the others
    Given Pi is open in a terminal of 80 by 24
    When I enter "set it up"
    Then the screen shows "one file, no server"
    When I press "enter"
    And I press "left"
    And I type "DuckDB"
    And I press "enter"
    And I press "tab"
    And I press "tab"
    Then the screen shows "No answer"
    When I press "enter"
    Then the model was told
      """
      Which database?
        Wrote: DuckDB
      Which features?
        Skipped.
      What is its name?
        Skipped.
      """

  Scenario: Dismissing the form
    Given Pi is open in a terminal of 80 by 24
    When I enter "set it up"
    Then the screen shows "one file, no server"
    When I press "escape"
    Then the screen shows "ask_user dismissed"
    And the model was told that the user did not answer

  Scenario: Over RPC the questions are plain dialogs
    Given Pi is running
    When I send "set it up" and answer the dialogs
      | (1/3) Which database?   | 1. SQLite — one file, no server |
      | (2/3) Which features?   | 2. [ ] Search                   |
      | (2/3) Which features?   | 1. [ ] Login                    |
      | (2/3) Which features?   | 2. [x] Search                   |
      | (2/3) Which features?   | Something else…                 |
      | (2/3) Which features?   | themes                          |
      | (2/3) Which features?   | Done                            |
      | (3/3) What is its name? | shop                            |
    Then the model was told
      """
      Which database?
        Chose: SQLite
      Which features?
        Chose: Login
        Wrote: themes
      What is its name?
        Wrote: shop
      """
