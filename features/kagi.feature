Feature: kagi
  The model searches the web and reads pages through Kagi, once the user has allowed it.

  Background:
    Given only the plugin "kagi"
    And a simulated Kagi

  # The tools

  Scenario: Both tools add at most 1,600 characters to a request
    Then the plugin adds at most 1600 characters to a request

  Scenario: Searching and extracting
    Given Kagi is always allowed
    And Pi is running
    When the model searches with every option
    Then the result is clean text
    When the model extracts "https://a.example/one https://a.example/missing http://a.example/old"
    Then the tool returns "This is the text of https://a.example/one, with `<b>code</b>`"
    And the tool returns "## https://a.example/missing⏎Failed: The site answered 404." on two lines
    And the tool returns "Kagi reads only full URLs that start with https://"
    When the model extracts "https://a.example/missing"
    Then the tool fails with "The site answered 404."
    And Kagi got 3 requests

  Scenario: A repeated call is not billed again
    Given Kagi is always allowed
    And Pi is running
    When the model searches for "owls" and "owls" at once
    And the model searches for "owls"
    Then the tool returns "Q&A 1: owls"
    When the model extracts "https://a.example/1"
    And the model extracts "https://a.example/1 https://a.example/2"
    Then Kagi got 3 requests
    When I reload
    And I send "/kagi-key-status"
    Then one notice says "5 calls, 2 from the cache; about $0.020 for 1 search and 2 pages"

  Scenario: A 401 gives its reason and a next step
    Given Kagi is always allowed
    And Kagi will refuse the key, quoting it
    And Pi is running
    When the model searches for "owls"
    Then the tool fails with "HTTP 401: No API access for [key]"
    And the tool fails with "check it at kagi.com/api/keys"
    And Kagi got 1 request
    And the key is nowhere

  Scenario: A failing or stalled Kagi gives a readable error, and Escape cancels
    Given Kagi is always allowed
    And Kagi will fail three times with 500
    And Pi is running
    When the model searches for "owls"
    Then the tool fails with "Kagi answered HTTP 500"
    And Kagi got 3 requests
    When Kagi stalls
    And the timeout becomes 2 seconds
    And the model searches for "owls"
    Then the tool fails with "Kagi gave no answer in 2 s"
    When the timeout becomes 300 seconds
    And the model starts a search for "bats"
    Then the widget shows "Kagi search bats"
    When I abort the run
    Then the widget is gone
    And Kagi got 5 requests

  Scenario: A page of 1 MB is cut, and the model can read the rest
    Given Kagi is always allowed
    And Pi is running
    When the model extracts a page of 1 MB on one line, a short page and a missing page
    Then the result is under 50 KB and covers all three
    And the model can read the end of the page from the file

  Scenario Outline: Fifty pages of 1 MB leave a session under 5 MB
    Given Kagi is always allowed
    When the model extracts 50 pages of 1 MB <how>
    Then the session file is under 5 MB, with <cards> cards

    Examples:
      | how                                      | cards |
      | directly                                 | 0     |
      | through scripts that return all they get | 50    |

  Scenario: A project cannot redirect the calls
    Given Kagi is always allowed
    And the global settings, not the variable, name the simulator
    And the project's settings name another server
    And Pi is running with "--approve"
    When the model searches for "owls"
    Then Kagi got 1 request
    And the other server got nothing
    And one notice says "baseUrl can be set only in the global settings"

  # Permission

  Scenario: Once, deny and abort each cover one batch
    Given the key is in the environment
    And Pi is open in a terminal
    When the model asks for "owls" and "bats"
    Then the dialog lists "owls" and "bats" and offers "Allow always"
    And Kagi got 0 requests
    When I choose "Allow once"
    Then the run ends with 2 results and 0 errors
    When the model asks for "owls" and "cats"
    And I choose "Deny once"
    Then the run ends with 0 results and 2 errors
    When the model asks for "elks" and "cats"
    And I choose "Abort"
    Then the run is aborted
    When the model asks for "elks" and "cats"
    And I dismiss the dialog
    Then the run is aborted
    And Kagi got 2 requests
    And the global kagi settings are {}

  Scenario: Allow once does not cover the run's next batch
    Given the key is in the environment
    And Pi is open in a terminal
    When the model asks for "owls" and then for "bats"
    And I choose "Allow once"
    Then the dialog returns for "bats"
    And Kagi got 1 request

  Scenario Outline: Allow once covers only the calls that the dialog showed
    Given the key is in the environment
    And a tool that runs alone
    And Pi is open in a terminal, with codemode
    When the model asks for "owls" and "bats" <how>
    And I choose "Allow once"
    Then the dialog returns for "bats"
    And Kagi got 1 request

    Examples:
      | how                  |
      | around that tool     |
      | in turn, in a script |

  Scenario Outline: Permission for the session survives /reload but not /new
    Given the key is in the environment
    And Pi is open in a terminal
    When the model asks for "owls" and "bats"
    And I choose "<choice>"
    Then the run ends with 2 results and 0 errors
    When I reload in the terminal
    And I enter "/kagi-key-status"
    Then the screen shows "Permission: <shown>"
    When the model asks for "elks" and "cats"
    Then the run ends with 2 results and 0 errors
    When I enter "/new"
    Then the screen shows "New session started"
    When the model asks for "owls" and "bats"
    Then the dialog lists "owls" and "bats" and offers "Allow always"

    Examples:
      | choice                          | shown                             |
      | Allow for session               | this session                      |
      | Allow for 30 minutes in session | this session, for 30 more minutes |

  Scenario: Permission comes before the key, which can be saved with it
    Given Pi is open in a terminal
    When the model asks for "owls" and "bats"
    Then the dialog lists "owls" and "bats" and offers "Allow always and persist key"
    When I choose "Allow always and persist key"
    And I type the key
    Then the run ends with 2 results and 0 errors
    And the global kagi settings are {"enabled": true}
    And the key is in a file that only I can read
    And the key is nowhere

  Scenario: Allow always is saved beside a project's key
    Given the project's kagi settings are {"apiKey": "KEY"}
    And Pi is open in a terminal, trusting the project
    When the model asks for "owls" and "bats"
    And I choose "Allow always"
    Then the run ends with 2 results and 0 errors
    And the project's kagi settings are now {"apiKey": "KEY", "enabled": true}
    And the global kagi settings are {}

  Scenario: A typed key stays in memory until it is saved
    Given Pi is open in a terminal
    When I enter "/kagi-load-key"
    And I type the key "two words"
    Then the screen shows "Try again: a Kagi key is one word"
    When I type the key
    Then the screen shows "Kagi key: in memory only"
    When I reload in the terminal
    And the model asks for "owls" and "bats"
    Then the run ends with 2 results and 0 errors
    And the global kagi settings are {}
    When I enter "/kagi-persist-key"
    Then the screen shows "The key is saved."
    And the global kagi settings are {}
    And the key is in a file that only I can read
    And the key is nowhere

  Scenario: A key moves out of settings.json, and its permission still counts
    Given Kagi is always allowed
    And Pi is running
    When I send "/kagi-persist-key"
    Then the global kagi settings are {"enabled": true, "timeoutSeconds": 20}
    And the key is in a file that only I can read
    And a search works

  Scenario: The model reads the files that hold the key
    Given Kagi is always allowed
    And Pi is running
    Then the model gets a mask when it reads "settings.json"
    When I send "/kagi-persist-key"
    Then the model gets a mask when it reads "kagi.json"
    And the key is nowhere

  Scenario: A scout prints its environment
    Given the key is in the environment
    When a scout runs "env"
    Then its transcript has a mask for KAGI_API_KEY
    And the key is nowhere

  Scenario: Without a terminal, only saved permission lets a call through
    Given the key is in the environment
    Then a search in print mode and in JSON mode is aborted with a reason
    And Kagi got 0 requests
    When Kagi becomes always allowed
    Then a search in print mode prints the model's answer
    And Kagi got 1 request

  Scenario: Over RPC, /kagi-enable lasts until the session changes
    Given the key is in the environment
    And Pi is running
    Then a search is refused
    When I send "/kagi-enable"
    And I reload
    Then a search works
    When I fork the session
    Then a search is refused
    When I send "/kagi-enable"
    And I resume the session
    Then a search is refused
    When I send "/kagi-enable"
    And Pi is restarted with "--continue"
    Then a search is refused

  Scenario: Over RPC, nothing waits for a key
    Given Pi is running
    When I send "/kagi-load-key"
    Then one notice says "A key can be typed only in the terminal"
    When I send the key after "/kagi-load-key"
    Then one notice says "Send the command alone"
    When I send "/kagi-enable"
    And the model searches for "owls"
    Then one notice says "There is no Kagi key"
    And Kagi got 0 requests
    And the key is nowhere

  Scenario: Eight calls go out at once, and revoking stops those that wait
    Given Kagi is always allowed
    And Pi is running
    When Kagi stalls
    And the model starts 12 searches, of which 8 arrive
    And I send "/kagi-revoke"
    And Kagi answers
    Then one notice says "Kagi is not allowed"
    And Kagi got 8 requests

  Scenario: A project cannot allow the use of a global key
    Given the key is in the environment
    And the project's kagi settings are {"enabled": true}
    And Pi is running with "--approve"
    Then a search is refused
    When I send "/kagi-key-status"
    Then one notice says "(project scope) does not count"

  Scenario: Revoking and clearing cover every layer
    Given every layer holds a key and permission
    And Pi is running with "--approve"
    Then a search works
    When I send "/kagi-enable"
    And I send "/kagi-revoke"
    Then every layer holds {"apiKey": "KEY"}
    And a search is refused
    When I send "/kagi-clear-key"
    Then every layer holds {}
    And one notice says "Kagi key: none"

  Scenario: A broken file does not keep the other layers from being revoked
    Given every layer holds a key and permission
    And the file "kagi.json" in the agent directory
      """
      {"enabled": true,}
      """
    And Pi is running with "--approve"
    When I send "/kagi-revoke"
    Then one notice says "Fix that and repeat the command"
    And a search is refused

  # Activity

  Scenario: Calls in a script leave cards, which the model never sees
    Given Kagi is always allowed
    And an extension that redacts "made-up" and blocks searches for "forbidden"
    And Pi is open in a terminal, with codemode
    When Kagi stalls
    And a script searches for "owls" and "forbidden", extracts a missing page, and drops the results
    Then the screen shows "Kagi search owls"
    When Kagi answers
    Then the cards are
      | tool         | status  | summary            |
      | kagi_search  | success | 2 results          |
      | kagi_search  | error   | Not that           |
      | kagi_extract | error   | 0 pages, 1 failed  |
    And the model never saw "Q&A"
    When the model asks for "elks" and "cats"
    Then the run ends with 2 results and 0 errors
    And there are 3 cards
    When I resume in a new terminal
    Then the screen shows "0 pages, 1 failed"
    When I press "ctrl+o"
    Then the screen shows "It's a REDACTED result on owls."
    And the screen shows "Input: {"query": "owls", "limit": 2}"
    And the screen shows "Trace: trace-"
    And the session does not hold "made-up"

  Scenario: Deny once covers all of a script's calls, and each leaves a card
    Given the key is in the environment
    And Pi is open in a terminal, with codemode
    When a script searches for "owls" and "forbidden", extracts a missing page, and drops the results
    And I choose "Deny once"
    Then the cards are
      | tool         | status | summary         |
      | kagi_search  | error  | The user denied |
      | kagi_search  | error  | The user denied |
      | kagi_extract | error  | The user denied |
    And Kagi got 0 requests

  Scenario: A call that Escape cancels leaves a card that says so
    Given Kagi is always allowed
    And Pi is open in a terminal, with codemode
    When Kagi stalls
    And a script waits for a search for "owls"
    And I press "escape"
    Then the cards are
      | tool        | status    | summary   |
      | kagi_search | cancelled | cancelled |

  Scenario: A session from the first release still draws
    When I open the first release's session in a terminal
    Then the screen shows "Kagi search direct owls"
    And the screen shows "3 results, from the cache"
    And the screen shows "1 page, 1 failed"
