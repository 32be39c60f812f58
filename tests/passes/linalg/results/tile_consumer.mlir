// Has upstream tile the one op that is marked, which leaves the others as its producers.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %op = transform.structured.match attributes {consumer} in %root : (!op) -> !op
    %tile, %loops:3 = transform.structured.tile_using_for %op tile_sizes [3, 4, 2] : (!op) -> (!op, !op, !op, !op)
    transform.yield
  }
}
