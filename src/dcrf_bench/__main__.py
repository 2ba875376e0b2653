from dcrf_bench.cli import main

main()
