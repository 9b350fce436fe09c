ephemeral "fly_deploy_token" "ci" {
  app    = "my-app"
  expiry = "20m"
}
