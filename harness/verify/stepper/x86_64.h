/* The stepper for x86-64. Zydis decodes the instructions.
 *
 * A piece is one instruction that may touch memory, then all that follow it up to the next such
 * instruction or branch. Its copy runs on the processor, with the registers of the call that is
 * being stepped through. Calls, returns and indirect jumps are done here instead, so the stack only
 * ever holds addresses of the original code. */
#include "support/memory.h"

#include <Zydis/Zydis.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <linux/futex.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    RAX = 0,
    RCX = 1,
    RDX = 2,
    RSP = 4,
    RSI = 6,
    RDI = 7,
    NO_REGISTER = 16,
    LONGEST_PIECE_INSTRUCTIONS = 32,
    LONGEST_PIECE_BYTES = 1024,
    CODE_AREA_BYTES = 4 << 20,
    CODE_AREA_LIMIT = 64,
    PIECE_BUCKETS = 1 << 12,
};

/* The assembly below knows this layout. */
struct registers {
    uint64_t general[NO_REGISTER + 1]; /* in the order of their encoding; the last is zero */
    uint64_t flags;
    _Alignas(64) uint32_t vectors[1024]; /* as xsave writes them */
};

/* Which vector registers a piece needs. Moving all of them takes ten times as long as the rest. */
enum vector_use {
    NO_VECTORS,
    SSE_VECTORS,
    ALL_VECTORS
};

/* Runs a copy, which ends with a jump to one of the next two. True if that was the first. */
bool bb_enter_piece(struct registers *registers, const void *code, enum vector_use vectors);
void bb_leave_piece_by_branch(void);
void bb_leave_piece(void);

// clang-format off
__asm__(".pushsection .text\n"
        ".local host_stack, piece_stack, piece_code, piece_branched\n"
        ".comm host_stack, 8, 8; .comm piece_stack, 8, 8\n"
        ".comm piece_code, 8, 8; .comm piece_branched, 8, 8\n"
        ".macro each_register move\n"
        "  \\move rax, 0; \\move rcx, 8; \\move rdx, 16; \\move rbx, 24; \\move rbp, 40\n"
        "  \\move rsi, 48; \\move r8, 64; \\move r9, 72; \\move r10, 80; \\move r11, 88\n"
        "  \\move r12, 96; \\move r13, 104; \\move r14, 112; \\move r15, 120\n"
        ".endm\n"
        ".macro load_register name, offset; mov \\offset(%rdi), %\\name; .endm\n"
        ".macro save_register name, offset; mov %\\name, \\offset(%rdi); .endm\n"
        ".globl bb_enter_piece, bb_leave_piece_by_branch, bb_leave_piece\n"
        ".hidden bb_enter_piece, bb_leave_piece_by_branch, bb_leave_piece\n"
        "bb_enter_piece:\n"
        "  .irp name, rbx, rbp, r12, r13, r14, r15, rdx, rdi; push %\\name; .endr\n"
        "  mov %rsp, host_stack(%rip)\n"
        "  mov %rsi, piece_code(%rip)\n"
        "  movb $0, piece_branched(%rip)\n"
        "  cmp $1, %edx; jb 2f; je 1f\n"
        "  mov $0xe7, %eax; xor %edx, %edx; xrstor 192(%rdi); jmp 2f\n"
        "1:.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movaps 352+16*\\n(%rdi), %xmm\\n; .endr\n"
        "2:pushq 136(%rdi); popfq\n"
        "  each_register load_register\n"
        "  mov 32(%rdi), %rsp; mov 56(%rdi), %rdi\n"
        "  jmp *piece_code(%rip)\n"
        "bb_leave_piece_by_branch:\n"
        "  movb $1, piece_branched(%rip)\n"
        "bb_leave_piece:\n"
        "  mov %rsp, piece_stack(%rip); mov host_stack(%rip), %rsp\n"
        "  push %rdi; mov 8(%rsp), %rdi; popq 56(%rdi)\n"
        "  each_register save_register\n"
        "  pushfq; popq 136(%rdi); cld\n"
        "  mov piece_stack(%rip), %rax; mov %rax, 32(%rdi)\n"
        "  pop %rdi; pop %rdx\n"
        "  cmp $1, %edx; jb 2f; je 1f\n"
        "  mov $0xe7, %eax; xor %edx, %edx; xsave 192(%rdi)\n"
        /* Marks the SSE registers as in use, since the other path writes them. */
        "  orb $2, 704(%rdi); jmp 2f\n"
        "1:.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movaps %xmm\\n, 352+16*\\n(%rdi); .endr\n"
        "2:.irp name, r15, r14, r13, r12, rbp, rbx; pop %\\name; .endr\n"
        "  movzbl piece_branched(%rip), %eax\n"
        "  ret\n"
        ".popsection\n");
// clang-format on

_Static_assert(offsetof(struct registers, flags) == 136, "the assembly says so");
_Static_assert(offsetof(struct registers, vectors) == 192, "the assembly says so");

struct operand {
    uint8_t base;
    uint8_t index;
    uint8_t scale;
    bool is_memory;
    bool reads;
    bool writes;
    size_t bytes;
    uint64_t displacement;
};

enum ending {
    FALLS_OR_BRANCHES,
    CALLS,
    JUMPS,
    RETURNS
};

enum speciality {
    ORDINARY,
    LOCKED,
    FENCE,
    SPIN_HINT,
    SYSTEM_CALL,
    WHOLE_FUNCTION, /* called as it stands */
    REPEATED        /* a string instruction, whose copy does one element */
};

struct piece {
    uintptr_t address;
    struct piece *next_in_bucket;
    const uint8_t *code; /* null if it has nothing but its ending */
    enum vector_use vectors;
    bool uses_thread_pointer;
    /* Of its first instruction. */
    enum speciality speciality;
    struct operand touched[2];
    size_t touched_count;
    enum ending ending;
    struct operand target;       /* of a call or a jump */
    uintptr_t successors[2];     /* the next address, and that of a branch */
    struct piece *last_followed; /* saves most look-ups */
};

/* Copies lie within 2 GiB of their originals, so that they can still reach the same variables. */
struct code_area {
    uint8_t *base;
    size_t used_bytes;
};

static struct code_area code_areas[CODE_AREA_LIMIT];
static struct piece *pieces[PIECE_BUCKETS];

static bool is_near(const void *area, uintptr_t address) {
    return llabs((long long)((uintptr_t)area - address)) < 1 << 30;
}

static uint8_t *map_near(uintptr_t address) {
    for (uintptr_t distance = 16 << 20; distance < 1 << 30; distance += 16 << 20) {
        uintptr_t hint = distance < address ? address - distance : address + distance;
        void *area = mmap((void *)(hint & -(uintptr_t)CODE_AREA_BYTES), CODE_AREA_BYTES,
                          PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (area == MAP_FAILED || is_near(area, address)) {
            return area == MAP_FAILED ? NULL : area;
        }
        munmap(area, CODE_AREA_BYTES);
    }
    return NULL;
}

static struct code_area *area_for(uintptr_t address) {
    for (struct code_area *area = code_areas; area < code_areas + CODE_AREA_LIMIT; area++) {
        if (!area->base) {
            area->base = map_near(address);
            return area->base ? area : NULL;
        }
        if (is_near(area->base, address) &&
            area->used_bytes + LONGEST_PIECE_BYTES <= CODE_AREA_BYTES) {
            return area;
        }
    }
    return NULL;
}

const char *bb_stepper_absence(void) {
    unsigned words[4] = {0};
    if (!__get_cpuid(1, &words[0], &words[1], &words[2], &words[3]) || !(words[2] & bit_OSXSAVE)) {
        return "the processor lacks xsave";
    }
    return area_for((uintptr_t)bb_step_through) ? NULL : "the system forbids making code";
}

void bb_stepper_forget_code(void) {
    for (size_t bucket = 0; bucket < PIECE_BUCKETS; bucket++) {
        while (pieces[bucket]) {
            struct piece *piece = pieces[bucket];
            pieces[bucket] = piece->next_in_bucket;
            free(piece);
        }
    }
    for (size_t index = 0; index < CODE_AREA_LIMIT; index++) {
        code_areas[index].used_bytes = 0;
    }
}

struct instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uintptr_t address;
    uintptr_t next;
};

static bool decode(uintptr_t address, struct instruction *instruction) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    bool is_valid =
        ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, (void *)address, ZYDIS_MAX_INSTRUCTION_LENGTH,
                                            &instruction->decoded, instruction->operands));
    instruction->address = address;
    instruction->next = address + instruction->decoded.length;
    return is_valid;
}

static uint8_t register_number(ZydisRegister name) {
    return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64 ? (uint8_t)ZydisRegisterGetId(name)
                                                               : NO_REGISTER;
}

static struct operand operand_of(const struct instruction *instruction, size_t index) {
    const ZydisDecodedOperand *operand = &instruction->operands[index];
    struct operand result = {.base = NO_REGISTER, .index = NO_REGISTER};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        result.base = register_number(operand->reg.value);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        result.displacement = instruction->next + operand->imm.value.u;
    } else {
        result = (struct operand){
            .base = register_number(operand->mem.base),
            .index = register_number(operand->mem.index),
            .scale = operand->mem.scale,
            .is_memory = true,
            .reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
            .writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
            .bytes = operand->size / 8,
            .displacement = (uint64_t)operand->mem.disp.value +
                            (operand->mem.base == ZYDIS_REGISTER_RIP ? instruction->next : 0)};
    }
    return result;
}

static bool is_memory(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
}

/* Whether it writes memory in a way that one entry of a store buffer cannot hold. */
static bool writes_irregularly(const struct instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    for (size_t index = 0; index < decoded->operand_count; index++) {
        const ZydisDecodedOperand *operand = &instruction->operands[index];
        if (is_memory(operand) && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
            bool tests_a_bit = decoded->meta.category == ZYDIS_CATEGORY_BITBYTE &&
                               instruction->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                               decoded->operand_count_visible == 2;
            return tests_a_bit || operand->size > 8 * BB_WIDEST_TOUCH_BYTES ||
                   operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
                   decoded->avx.mask.mode > ZYDIS_MASK_MODE_DISABLED ||
                   strstr(ZydisMnemonicGetString(decoded->mnemonic), "maskmov");
        }
    }
    return false;
}

static enum speciality speciality_of(const struct instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    bool exchanges = decoded->mnemonic == ZYDIS_MNEMONIC_XCHG &&
                     (is_memory(&instruction->operands[0]) || is_memory(&instruction->operands[1]));
    if (exchanges || (decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK)) {
        return LOCKED;
    }
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_REP) {
        return REPEATED;
    }
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_PAUSE:
        return SPIN_HINT;
    case ZYDIS_MNEMONIC_SYSCALL:
        return SYSTEM_CALL;
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_SERIALIZE:
        return FENCE;
    default:
        /* As a fence it may hide a fault, but can never cause one. */
        return writes_irregularly(instruction) ? FENCE : ORDINARY;
    }
}

/* A piece of this one instruction, with no code yet. */
static struct piece describe(const struct instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    struct piece piece = {.speciality = speciality_of(instruction)};
    bool is_hint = decoded->mnemonic == ZYDIS_MNEMONIC_NOP ||
                   decoded->meta.category == ZYDIS_CATEGORY_PREFETCH;
    for (size_t index = 0; index < decoded->operand_count && !is_hint; index++) {
        const ZydisDecodedOperand *operand = &instruction->operands[index];
        ZydisRegisterClass class = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                                       ? ZydisRegisterGetClass(operand->reg.value)
                                       : ZYDIS_REGCLASS_INVALID;
        if ((class >= ZYDIS_REGCLASS_X87 && class <= ZYDIS_REGCLASS_ZMM) ||
            class == ZYDIS_REGCLASS_MASK) {
            bool is_sse = class == ZYDIS_REGCLASS_XMM &&
                          decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
            piece.vectors = bb_max(piece.vectors, is_sse ? SSE_VECTORS : ALL_VECTORS);
        } else if (is_memory(operand) && operand->mem.segment == ZYDIS_REGISTER_FS) {
            piece.uses_thread_pointer = true;
        } else if (is_memory(operand) && operand->mem.base != ZYDIS_REGISTER_RSP &&
                   piece.speciality != FENCE && piece.touched_count < BB_LENGTH(piece.touched)) {
            piece.touched[piece.touched_count++] = operand_of(instruction, index);
        }
    }
    if (piece.speciality == LOCKED && piece.touched_count == 0) {
        piece.speciality = FENCE;
    }
    return piece;
}

static uint8_t *emit(uint8_t *code, const void *bytes, size_t count) {
    return (uint8_t *)memcpy(code, bytes, count) + count;
}

enum {
    EXIT_BYTES = 14
};

static uint8_t *emit_exit(uint8_t *code, void (*exit)(void)) {
    static const uint8_t jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    return emit(emit(code, jump_through_next_word, sizeof jump_through_next_word), &exit,
                sizeof exit);
}

static uint8_t *emit_copy(uint8_t *code, const struct instruction *instruction, bool is_repeated) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint8_t *end = emit(code, (void *)instruction->address, decoded->length);
    for (size_t index = 0; is_repeated && index < decoded->raw.prefix_count; index++) {
        /* The repeat prefix becomes a segment prefix, which does nothing. */
        code[index] = code[index] == 0xf3 ? 0x3e : code[index];
    }
    if (decoded->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
        int32_t displacement =
            (int32_t)(decoded->raw.disp.value + (int64_t)(instruction->next - (uintptr_t)end));
        memcpy(code + decoded->raw.disp.offset, &displacement, sizeof displacement);
    }
    return end;
}

/* The short form of the same branch, over the ordinary exit. */
static uint8_t *emit_branch(uint8_t *code, const struct instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    bool is_long = decoded->opcode_map == ZYDIS_OPCODE_MAP_0F;
    uint8_t branch[] = {is_long ? decoded->opcode - 0x10 : decoded->opcode, EXIT_BYTES};
    return emit_exit(emit_exit(emit(code, branch, sizeof branch), bb_leave_piece),
                     bb_leave_piece_by_branch);
}

static enum ending ending_of(const struct instruction *instruction) {
    switch (instruction->decoded.meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return CALLS;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return JUMPS;
    case ZYDIS_CATEGORY_RET:
        return RETURNS;
    default:
        return FALLS_OR_BRANCHES;
    }
}

/* Copies instructions from piece->address on, and returns the end of the copy. */
static uint8_t *fill_piece(struct piece *piece, uint8_t *start) {
    uint8_t *code = start;
    piece->successors[0] = piece->address;
    for (size_t count = 0; count < LONGEST_PIECE_INSTRUCTIONS; count++) {
        struct instruction instruction;
        if (!decode(piece->successors[0], &instruction)) {
            static const uint8_t undefined_instruction[] = {0x0f, 0x0b};
            return emit(code, undefined_instruction, sizeof undefined_instruction);
        }
        piece->ending = ending_of(&instruction);
        if (piece->ending != FALLS_OR_BRANCHES) {
            piece->target = operand_of(&instruction, 0);
            piece->successors[0] = instruction.next;
            break;
        }
        if (instruction.decoded.meta.category == ZYDIS_CATEGORY_COND_BR) {
            piece->successors[0] = instruction.next;
            piece->successors[1] = operand_of(&instruction, 0).displacement;
            return emit_branch(code, &instruction);
        }
        struct piece single = describe(&instruction);
        if (count == 0) {
            piece->speciality = single.speciality;
            piece->touched_count = single.touched_count;
            memcpy(piece->touched, single.touched, sizeof piece->touched);
        } else if (single.speciality != ORDINARY || single.touched_count > 0) {
            break;
        }
        piece->vectors = bb_max(piece->vectors, single.vectors);
        piece->uses_thread_pointer |= single.uses_thread_pointer;
        piece->successors[0] = instruction.next;
        code = emit_copy(code, &instruction, single.speciality == REPEATED);
        if (single.speciality == REPEATED || single.speciality == SYSTEM_CALL) {
            break;
        }
    }
    return code == start ? code : emit_exit(code, bb_leave_piece);
}

/* A thread that stopped within one of these could hold a lock that the verifier itself needs. */
static bool must_run_whole(uintptr_t address) {
    const uintptr_t functions[] = {
        (uintptr_t)malloc,        (uintptr_t)calloc,   (uintptr_t)realloc,        (uintptr_t)free,
        (uintptr_t)aligned_alloc, (uintptr_t)memalign, (uintptr_t)posix_memalign, (uintptr_t)exit};
    for (size_t index = 0; index < BB_LENGTH(functions); index++) {
        if (functions[index] == address) {
            return true;
        }
    }
    return false;
}

static struct piece *piece_at(uintptr_t address) {
    struct piece **bucket = &pieces[address % PIECE_BUCKETS];
    for (struct piece *piece = *bucket; piece; piece = piece->next_in_bucket) {
        if (piece->address == address) {
            return piece;
        }
    }
    struct piece *piece = bb_allocate(1, sizeof *piece);
    *piece = (struct piece){.address = address, .next_in_bucket = *bucket};
    if (must_run_whole(address)) {
        piece->speciality = WHOLE_FUNCTION;
        piece->ending = RETURNS;
        return *bucket = piece;
    }
    struct code_area *area = bb_checked(area_for(address));
    uint8_t *start = area->base + area->used_bytes;
    size_t bytes = (size_t)(fill_piece(piece, start) - start);
    piece->code = bytes > 0 ? start : NULL;
    area->used_bytes += bb_round_up(bytes, 16);
    return *bucket = piece;
}

static uintptr_t value_of(const struct operand *operand, const struct registers *registers) {
    return registers->general[operand->base] + registers->general[operand->index] * operand->scale +
           operand->displacement;
}

/* Not through the C library, which needs the thread pointer itself. */
static void set_thread_pointer(uintptr_t pointer) {
    long number = SYS_arch_prctl;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(ARCH_SET_FS), "S"(pointer)
                     : "rcx", "r11", "memory");
}

static bool execute(const struct piece *piece, struct registers *registers,
                    const struct bb_stepping *stepping) {
    if (!piece->uses_thread_pointer) {
        return piece->code && bb_enter_piece(registers, piece->code, piece->vectors);
    }
    uintptr_t own_pointer;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(own_pointer));
    set_thread_pointer(stepping->thread_pointer);
    bool branched = bb_enter_piece(registers, piece->code, piece->vectors);
    set_thread_pointer(own_pointer);
    return branched;
}

static void announce_operands(const struct piece *piece, const struct registers *registers,
                              const struct bb_stepping *stepping) {
    /* Backwards, since a string instruction names its destination before its source. */
    for (size_t index = piece->touched_count; index-- > 0;) {
        const struct operand *operand = &piece->touched[index];
        struct bb_touch touch = {piece->speciality == LOCKED ? BB_TOUCH_ATOMIC
                                 : operand->reads            ? BB_TOUCH_READ
                                                             : BB_TOUCH_WRITE,
                                 (char *)value_of(operand, registers), operand->bytes,
                                 piece->address};
        stepping->before(touch);
        if (touch.kind == BB_TOUCH_READ && operand->writes) {
            /* An update without a lock is two accesses, and another thread may come between them.
             * The instruction is given back what it read, and so overwrites that thread's store. */
            char seen[BB_WIDEST_TOUCH_BYTES];
            memcpy(seen, touch.address, touch.bytes);
            touch.kind = BB_TOUCH_WRITE;
            stepping->before(touch);
            memcpy(touch.address, seen, touch.bytes);
        }
    }
}

/* A wait ends at once, as if by a spurious wake-up, so that no simulated thread stops the rest. */
static bool is_wait(const struct registers *registers) {
    uint64_t number = registers->general[RAX];
    int operation = (int)registers->general[RSI] & FUTEX_CMD_MASK;
    return number == SYS_sched_yield || number == SYS_nanosleep || number == SYS_clock_nanosleep ||
           (number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET));
}

/* True if it ended by taking a conditional branch. */
static bool run_piece(const struct piece *piece, struct registers *registers,
                      const struct bb_stepping *stepping) {
    struct bb_touch touch = {.kind = BB_TOUCH_WAIT, .instruction = piece->address};
    switch (piece->speciality) {
    case ORDINARY:
    case LOCKED:
        announce_operands(piece, registers, stepping);
        break;
    case REPEATED:
        for (; registers->general[RCX] > 0; registers->general[RCX]--) {
            announce_operands(piece, registers, stepping);
            execute(piece, registers, stepping);
        }
        return false;
    case SYSTEM_CALL:
        if (is_wait(registers)) {
            stepping->before(touch);
            registers->general[RAX] = 0;
            return false;
        }
        touch.kind = BB_TOUCH_SYSTEM_CALL;
        stepping->before(touch);
        break;
    case WHOLE_FUNCTION:
        /* No store to freed memory may stay buffered. But qsort ends with free(NULL), and a fence
         * there would hide a missing one. */
        if (registers->general[RDI]) {
            touch.kind = BB_TOUCH_FENCE;
            stepping->before(touch);
        }
        registers->general[RAX] = ((uintptr_t(*)(uintptr_t, uintptr_t, uintptr_t))piece->address)(
            registers->general[RDI], registers->general[RSI], registers->general[RDX]);
        return false;
    case FENCE:
    case SPIN_HINT:
        touch.kind = piece->speciality == FENCE ? BB_TOUCH_FENCE : BB_TOUCH_WAIT;
        stepping->before(touch);
        break;
    }
    return execute(piece, registers, stepping);
}

static void push(struct registers *registers, uintptr_t word) {
    registers->general[RSP] -= sizeof word;
    *(uintptr_t *)registers->general[RSP] = word;
}

static uintptr_t follow(const struct piece *piece, struct registers *registers, bool branched) {
    if (piece->ending == FALLS_OR_BRANCHES) {
        return piece->successors[branched];
    }
    if (piece->ending == RETURNS) {
        registers->general[RSP] += sizeof(uintptr_t);
        return ((uintptr_t *)registers->general[RSP])[-1];
    }
    uintptr_t target = value_of(&piece->target, registers);
    target = piece->target.is_memory ? *(uintptr_t *)target : target;
    if (piece->ending == CALLS) {
        push(registers, piece->successors[0]);
    }
    return target;
}

uintptr_t bb_step_through(struct bb_call call, const struct bb_stepping *stepping) {
    enum {
        MXCSR_WORD = 6,
        DEFAULT_MXCSR = 0x1f80,
        STATE_WORD = 128,
        SSE_IN_USE = 2
    };
    struct registers registers = {
        .general = {[RDI] = call.arguments[0],
                    [RSI] = call.arguments[1],
                    [RDX] = call.arguments[2],
                    [RSP] = (uintptr_t)stepping->stack_top},
        .vectors = {[MXCSR_WORD] = DEFAULT_MXCSR, [STATE_WORD] = SSE_IN_USE}};
    /* No code lies at this address, so the return to it is the end. */
    uintptr_t end = (uintptr_t)stepping->stack_top;
    push(&registers, end);
    for (struct piece *piece = piece_at((uintptr_t)call.function);;) {
        uintptr_t next = follow(piece, &registers, run_piece(piece, &registers, stepping));
        if (next == end) {
            return registers.general[RAX];
        }
        if (!piece->last_followed || piece->last_followed->address != next) {
            piece->last_followed = piece_at(next);
        }
        piece = piece->last_followed;
    }
}
