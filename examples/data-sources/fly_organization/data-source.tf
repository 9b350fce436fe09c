data "fly_organization" "example" {
  slug = "personal"
}

output "organization_id" {
  value = data.fly_organization.example.id
}
