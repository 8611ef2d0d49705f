from mavidh.cli.main import main

raise SystemExit(main())
