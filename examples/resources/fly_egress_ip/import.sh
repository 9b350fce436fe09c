terraform import fly_egress_ip.iad my-app,192.0.2.7,2001:db8::7
