# The shop's texts
en:
  defaults: &defaults
    save: Save the file  # on a button
    cancel: 'Don''t save'
  form:
    <<: *defaults
    title: &title "Welcome to the café, %{name}!"
    heading: *title

  # Shown in the inbox
  inbox:
    one: You have one message.
    other: You have %{count} messages.
  about: |
    The door is open.
    The light is on.
  story: >-
    When we came to the old house near the river, the door was open
    and the light was on.

    Nobody was at home.
  days: [Monday, Tuesday, ~]
  steps:
    - Open the door
    - Close the window
  precision: 3
  enabled: yes
  empty:
