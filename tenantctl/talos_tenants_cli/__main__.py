from talos_tenants_cli.main import run

run()
