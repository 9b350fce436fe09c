# Make a key pair with: wg genkey | tee laptop.key | wg pubkey
resource "fly_wireguard_peer" "laptop" {
  name       = "laptop"
  region     = "ams"
  public_key = "0hNLHz0mLJbaZgBJ3Pe5ZJYX5rLVQ7UuEoZ0cW1xdGs="
}

# A configuration for wg-quick. The private key never passes through Terraform.
output "wireguard_config" {
  value = <<-EOT
    [Interface]
    PostUp = wg set %i private-key /etc/wireguard/laptop.key
    Address = ${fly_wireguard_peer.laptop.peer_ip}/120
    DNS = ${fly_wireguard_peer.laptop.dns}

    [Peer]
    PublicKey = ${fly_wireguard_peer.laptop.gateway_public_key}
    AllowedIPs = ${join(", ", fly_wireguard_peer.laptop.allowed_ips)}
    Endpoint = ${fly_wireguard_peer.laptop.endpoint}
    PersistentKeepalive = 15
  EOT
}
