from llama_index_lda.cli import main

raise SystemExit(main())
