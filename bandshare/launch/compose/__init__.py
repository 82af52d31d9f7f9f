"""What the containers of docker-compose.yml run. It adapts the roles to what Compose can and cannot tell them."""
