from talos_tenants_cli.main import main

main()
