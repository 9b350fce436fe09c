# A job that Fly starts about once a day.
# The machine is stopped between runs, and the plan does not show that as a change.

terraform {
  required_providers {
    fly = {
      source = "terraformproviderfly/fly"
    }
  }
}

provider "fly" {}

resource "fly_app" "jobs" {
  name = "example-jobs"
}

resource "fly_machine" "report" {
  app      = fly_app.jobs.name
  name     = "daily-report"
  region   = "ams"
  image    = "alpine:3.21"
  schedule = "daily"
  restart  = { policy = "no" }
  cmd      = ["sh", "/report.sh"]

  files = [{
    guest_path = "/report.sh"
    content    = "echo \"Report of $(date)\"\n"
  }]
}
