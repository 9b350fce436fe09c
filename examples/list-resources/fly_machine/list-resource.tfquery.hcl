list "fly_machine" "all" {
  provider = fly

  config {
    app = "my-app"
  }
}
