data "fly_regions" "example" {}

output "region_codes" {
  value = [for region in data.fly_regions.example.regions : region.code if !region.deprecated]
}
