run "creates_two_machines" {
  assert {
    condition     = alltrue([for machine in fly_machine.web : machine.state == "started"])
    error_message = "A machine is not started."
  }
}

run "updates_in_place" {
  variables {
    image = "nginx:1.28"
  }

  assert {
    condition     = fly_machine.web["ams"].image == "nginx:1.28"
    error_message = "The image did not change."
  }
}
