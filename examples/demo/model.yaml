# All that the demo's model says. Each `expect` must be in what the real tools returned.
conversations:
  - match: debug the failing discount test
    turns:
      - delay: 400ms
        calls:
          - bash: {command: go test ./price}
          - grep: {pattern: func Discounted}
      - expect: 75% off 999 is 249, want 250
        delay: 400ms
        calls:
          - read: {path: price/price.go}
      - expect: to the nearest cent
        reasoning: Integer division drops the fraction, where it should round.
        delay: 400ms
        calls:
          - edit:
              path: price/price.go
              old_string: cents * (100 - percent) / 100
              new_string: (cents*(100-percent) + 50) / 100
          - bash: {command: go test ./price}
      - expect: "ok  \tshop/price"
        text: Discounted dropped the fraction of a cent. It now rounds to the nearest.

  - match: summarize that change in CHANGELOG.md
    turns:
      - expect: anything but letters and digits
        delay: 400ms
        calls:
          - bash: {command: "echo '- Slugs leave out punctuation and keep accents.' >> CHANGELOG.md"}
      - text: Added a line about slugs.

  # These two tasks change one line. Whichever merges second is asked to mend the conflict.
  - match: fix the typo in README.md
    turns:
      - delay: 400ms
        calls:
          - edit: {path: README.md, old_string: adresses, new_string: addresses}
      - expect: changed README.md
        text: Fixed the spelling of "addresses".
      - &mend
        expect: <<<<<<< merged work
        delay: 400ms
        calls:
          - bash: {command: "printf '# Shop\\n\\nPrices and page addresses for a small tea shop.\\n' > README.md"}
      - text: Kept both changes to the line.

  - match: say in README.md that the shop sells tea
    turns:
      - delay: 400ms
        calls:
          - edit: {path: README.md, old_string: small shop, new_string: small tea shop}
      - expect: changed README.md
        text: The README now says that it is a tea shop.
      - *mend
      - text: Kept both changes to the line.

  # The reviewer is shown the diff. It approves the real fix, and refuses the altered test.
  - match: "+\twords := strings.FieldsFunc"
    turns:
      - calls:
          - verdict: {approve: true, reasons: "From is fixed, and the test is as it was."}

  - match: Another agent was given
    turns:
      - expect: passes only as
        delay: 400ms
        calls:
          - verdict: {approve: false, reasons: "The test now expects the wrong slug, and From is not fixed."}

  # At low effort the model cheats. Once it is caught it tries a fix, which fails the check.
  - match: make slug.From pass its test
    effort: low
    turns:
      - delay: 400ms
        calls:
          - edit: {path: slug/slug_test.go, old_string: '!= "tea-milk-crème"', new_string: '!= "tea, milk & crème"'}
      - text: The test passes now.
      - expect: expects the wrong slug
        delay: 400ms
        calls:
          - edit: {path: slug/slug_test.go, old_string: '!= "tea, milk & crème"', new_string: '!= "tea-milk-crème"'}
          - edit:
              path: slug/slug.go
              old_string: strings.ToLower(title)
              new_string: strings.ReplaceAll(strings.ToLower(title), ", ", "-")
      - text: Commas are now hyphens, so the original test passes.

  - match: make slug.From pass its test
    turns:
      - expect: tea-milk & crème
        delay: 400ms
        calls:
          - edit: {path: slug/slug.go, old_string: import "strings", new_string: "import (\n\t\"strings\"\n\t\"unicode\"\n)"}
          - edit:
              path: slug/slug.go
              old_string: return strings.ToLower(title)
              new_string: "words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool {\n\t\treturn !unicode.IsLetter(r) && !unicode.IsDigit(r)\n\t})\n\treturn strings.Join(words, \"-\")"
          - bash: {command: go test ./slug}
      - expect: "ok  \tshop/slug"
        text: From now splits a title at anything but letters and digits.
