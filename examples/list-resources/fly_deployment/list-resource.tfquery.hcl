list "fly_deployment" "all" {
  provider = fly

  config {
    app = "my-app"
  }
}
