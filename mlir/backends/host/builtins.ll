; The float conversions that x86 code calls where the processor has no instruction for them.
; Defining them here keeps libraries free of libgcc and compiler-rt.

define hidden float @__extendhfsf2(half %x) nounwind {
  %bits16 = bitcast half %x to i16
  %bits = sext i16 %bits16 to i32
  %sign = and i32 %bits, u0x80000000
  %shifted = shl i32 %bits, 13
  %magnitude = and i32 %shifted, u0x0fffe000
  ; Multiplying by 2^112 moves the exponent's bias, and normalises subnormals on the way.
  %unscaled = bitcast i32 %magnitude to float
  %scaled = fmul float %unscaled, 0x46F0000000000000
  %finite = bitcast float %scaled to i32
  %not_finite = or i32 %magnitude, u0x7f800000
  %is_finite = icmp ult i32 %magnitude, u0x0f800000
  %unsigned = select i1 %is_finite, i32 %finite, i32 %not_finite
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}

define hidden half @__truncsfhf2(float %x) nounwind {
  %bits = bitcast float %x to i32
  %magnitude = and i32 %bits, u0x7fffffff
  ; A normal result: move the bias, then round the 13 dropped bits to nearest even.
  %kept = lshr i32 %magnitude, 13
  %odd = and i32 %kept, 1
  %biased = add i32 %magnitude, u0xc8000fff
  %rounded = add i32 %biased, %odd
  %normal = lshr i32 %rounded, 13
  ; A subnormal result: the floats near 0.5 are as far apart as f16's subnormals.
  %absolute = bitcast i32 %magnitude to float
  %aligned = fadd float %absolute, 0.5
  %aligned_bits = bitcast float %aligned to i32
  %subnormal = sub i32 %aligned_bits, u0x3f000000
  %is_subnormal = icmp ult i32 %magnitude, u0x38800000
  %finite = select i1 %is_subnormal, i32 %subnormal, i32 %normal
  %is_nan = icmp ugt i32 %magnitude, u0x7f800000
  %not_finite = select i1 %is_nan, i32 u0x7e00, i32 u0x7c00
  %fits = icmp ult i32 %magnitude, u0x47800000
  %unsigned = select i1 %fits, i32 %finite, i32 %not_finite
  %top = lshr i32 %bits, 16
  %sign = and i32 %top, u0x8000
  %signed = or i32 %unsigned, %sign
  %narrow = trunc i32 %signed to i16
  %result = bitcast i16 %narrow to half
  ret half %result
}

define hidden bfloat @__truncsfbf2(float %x) nounwind {
  %bits = bitcast float %x to i32
  %kept = lshr i32 %bits, 16
  %odd = and i32 %kept, 1
  %biased = add i32 %bits, u0x7fff
  %rounded = add i32 %biased, %odd
  %number = lshr i32 %rounded, 16
  %quiet_nan = or i32 %kept, u0x40
  %is_nan = fcmp uno float %x, %x
  %wide = select i1 %is_nan, i32 %quiet_nan, i32 %number
  %narrow = trunc i32 %wide to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}

; Rounds an inexact value to its odd neighbour, so that a second rounding to a narrower type gives
; what a single one would.
define internal float @drykiln_round_to_odd(double %x) nounwind {
  %nearest = fptrunc double %x to float
  %back = fpext float %nearest to double
  %inexact = fcmp one double %back, %x
  %back_size = call double @llvm.fabs.f64(double %back)
  %size = call double @llvm.fabs.f64(double %x)
  %grew = fcmp ogt double %back_size, %size
  %bits = bitcast float %nearest to i32
  %step = zext i1 %grew to i32
  %toward_zero = sub i32 %bits, %step
  %sticky = zext i1 %inexact to i32
  %odd = or i32 %toward_zero, %sticky
  %result = bitcast i32 %odd to float
  ret float %result
}

define hidden half @__truncdfhf2(double %x) nounwind {
  %single = call float @drykiln_round_to_odd(double %x)
  %result = call half @__truncsfhf2(float %single)
  ret half %result
}

define hidden bfloat @__truncdfbf2(double %x) nounwind {
  %single = call float @drykiln_round_to_odd(double %x)
  %result = call bfloat @__truncsfbf2(float %single)
  ret bfloat %result
}
