; What `vector.print` calls, with the output of upstream's runner library.

@signed = private constant [5 x i8] c"%lld\00"
@unsigned = private constant [5 x i8] c"%llu\00"
@real = private constant [3 x i8] c"%g\00"
@text = private constant [3 x i8] c"%s\00"
@open = private constant [3 x i8] c"( \00"
@close = private constant [3 x i8] c" )\00"
@comma = private constant [3 x i8] c", \00"
@newline = private constant [2 x i8] c"\0A\00"

declare i32 @printf(ptr, ...)
declare i32 @fflush(ptr)

; Flushed at once, to stay in order with what kernels print.
define hidden void @printString(ptr %string) nounwind {
  call i32 (ptr, ...) @printf(ptr @text, ptr %string)
  call i32 @fflush(ptr null)
  ret void
}

define hidden void @printI64(i64 %x) nounwind {
  call i32 (ptr, ...) @printf(ptr @signed, i64 %x)
  ret void
}

define hidden void @printU64(i64 %x) nounwind {
  call i32 (ptr, ...) @printf(ptr @unsigned, i64 %x)
  ret void
}

define hidden void @printF64(double %x) nounwind {
  call i32 (ptr, ...) @printf(ptr @real, double %x)
  ret void
}

define hidden void @printF32(float %x) nounwind {
  %wide = fpext float %x to double
  call void @printF64(double %wide)
  ret void
}

define hidden void @printF16(i16 %bits) nounwind {
  %x = bitcast i16 %bits to half
  %wide = fpext half %x to float
  call void @printF32(float %wide)
  ret void
}

define hidden void @printBF16(i16 %bits) nounwind {
  %x = bitcast i16 %bits to bfloat
  %wide = fpext bfloat %x to float
  call void @printF32(float %wide)
  ret void
}

define hidden void @printOpen() nounwind {
  call i32 (ptr, ...) @printf(ptr @open)
  ret void
}

define hidden void @printClose() nounwind {
  call i32 (ptr, ...) @printf(ptr @close)
  ret void
}

define hidden void @printComma() nounwind {
  call i32 (ptr, ...) @printf(ptr @comma)
  ret void
}

define hidden void @printNewline() nounwind {
  call void @printString(ptr @newline)
  ret void
}

; The runner library's clocks. Both count from 1970.

@flops = private constant [11 x i8] c"%f GFLOPS\0A\00"

declare i32 @clock_gettime(i32, ptr)
declare i32 @dprintf(i32, ptr, ...)

define hidden i64 @nanoTime() nounwind {
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 0, ptr %time)
  %parts = load [2 x i64], ptr %time
  %seconds = extractvalue [2 x i64] %parts, 0
  %fraction = extractvalue [2 x i64] %parts, 1
  %whole = mul i64 %seconds, 1000000000
  %nanoseconds = add i64 %whole, %fraction
  ret i64 %nanoseconds
}

define hidden double @rtclock() nounwind {
  %nanoseconds = call i64 @nanoTime()
  %real_nanoseconds = sitofp i64 %nanoseconds to double
  %seconds = fdiv double %real_nanoseconds, 1.0e9
  ret double %seconds
}

define hidden void @printFlops(double %flops) nounwind {
  %billions = fdiv double %flops, 1.0e9
  call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @flops, double %billions)
  ret void
}
