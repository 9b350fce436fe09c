data "fly_apps" "example" {
  org = "personal"
}

output "app_names" {
  value = data.fly_apps.example.apps[*].name
}
