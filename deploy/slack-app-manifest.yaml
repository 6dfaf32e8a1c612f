# Holdpoint's Slack app, in Socket Mode. docs/chat.md has the three changes for signed HTTP.
display_information:
  name: Holdpoint
  description: Approve, edit or reject what AI agents are about to do.
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: Holdpoint
    always_online: true
  slash_commands:
    - command: /holdpoint
      description: List pending requests, check a command or stop an agent
      usage_hint: pending | status [ID] | check COMMAND | run COMMAND | ask WORDS | stop AGENT
      should_escape: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - chat:write
      - commands
      - im:history
      - reactions:read
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_mention
      - message.im
      - reaction_added
