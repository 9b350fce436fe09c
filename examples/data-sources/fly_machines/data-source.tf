data "fly_machines" "example" {
  app      = "my-app"
  metadata = { fly_process_group = "app" }
}

output "machine_ids" {
  value = data.fly_machines.example.machines[*].id
}
