# For the Zero to JupyterHub chart. Replace each CHANGE-ME; docs/hub.md has the steps.
singleuser:
  image:
    name: CHANGE-ME/autograd-tutor
    tag: "1"
  cmd: [autograd-tutor, hub-user]
  memory:
    guarantee: 512M
    limit: 2G
  cpu:
    guarantee: 0.25
    limit: 2
  storage:
    capacity: 1Gi

# The chart's default lets anybody in with any password. This asks the university's OpenID Connect.
hub:
  config:
    JupyterHub:
      authenticator_class: generic-oauth
    GenericOAuthenticator:
      client_id: CHANGE-ME
      client_secret: CHANGE-ME
      oauth_callback_url: https://CHANGE-ME/hub/oauth_callback
      authorize_url: CHANGE-ME
      token_url: CHANGE-ME
      userdata_url: CHANGE-ME
      scope: [openid, profile]
      username_claim: preferred_username
      allow_all: false
      allowed_users: [CHANGE-ME]
      admin_users: [CHANGE-ME]

proxy:
  https:
    enabled: true
    hosts: [CHANGE-ME]
    letsencrypt:
      contactEmail: CHANGE-ME
