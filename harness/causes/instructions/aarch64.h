/* The plain forms on AArch64. A fence becomes a NOP, and an exclusive, acquiring or releasing
 * access an ordinary one. A single-instruction atomic becomes a load, arithmetic and a store, in a
 * stub. */
#include <string.h>

const size_t bb_jump_bytes = sizeof(uint32_t);

enum form {
    OTHER,
    FENCE,
    LOAD,
    STORE,
    STORE_EXCLUSIVE,
    COMPARE_AND_SWAP,
    READ_MODIFY_WRITE,
    PAIR,
};

static const struct {
    uint32_t mask;
    uint32_t bits;
    enum form form;
} forms[] = {
    {0xfffff0df, 0xd503309f, FENCE}, /* DMB, DSB */
    {0x3ffffc00, 0x08dffc00, LOAD},  /* LDAR */
    {0x3ffffc00, 0x38bfc000, LOAD},  /* LDAPR */
    {0x3fff7c00, 0x085f7c00, LOAD},  /* LDXR, LDAXR */
    {0x3ffffc00, 0x089ffc00, STORE}, /* STLR */
    {0x3fe07c00, 0x08007c00, STORE_EXCLUSIVE},
    {0x3fa07c00, 0x08a07c00, COMPARE_AND_SWAP},
    {0x3f200c00, 0x38200000, READ_MODIFY_WRITE},
    {0x3fa00000, 0x08200000, PAIR},
};

/* With every operand zero. */
static const uint32_t op_nop = 0xd503201f;
static const uint32_t op_branch = 0x14000000;
static const uint32_t op_load = 0x39400000;
static const uint32_t op_store = 0x39000000;
static const uint32_t op_add = 0x8b000000;
static const uint32_t op_clear = 0x8a200000;
static const uint32_t op_exclusive_or = 0xca000000;
static const uint32_t op_or = 0xaa000000;
static const uint32_t op_push_pair = 0xa9bf03e0;
static const uint32_t op_pop_pair = 0xa8c103e0;
static const uint32_t op_skip_one_unless_zero = 0xb5000040;

enum {
    ZERO = 31, /* or, as a base, the stack pointer */
    SWAP_OPERATION = 8,
    FIRST_SPARE = 9
};

static uint32_t word_at(const char *code) {
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

static enum form form_of(uint32_t word) {
    for (size_t index = 0; index < BB_LENGTH(forms); index++) {
        if ((word & forms[index].mask) == forms[index].bits) {
            return forms[index].form;
        }
    }
    return OTHER;
}

static int64_t signed_field(uint32_t word, unsigned lowest, unsigned bits) {
    int64_t half = INT64_C(1) << (bits - 1);
    return (((word >> lowest) & (2 * half - 1)) ^ half) - half;
}

bool bb_decode_instruction(const char *code, size_t most_bytes,
                           struct bb_instruction *instruction) {
    if (most_bytes < sizeof(uint32_t)) {
        return false;
    }
    uint32_t word = word_at(code);
    enum form form = form_of(word);
    bool is_direct = (word & 0x7c000000) == op_branch;
    bool tests_bit = (word & 0x7e000000) == 0x36000000;
    instruction->bytes = sizeof word;
    instruction->ordering = form == OTHER ? BB_UNORDERED : form == FENCE ? BB_FENCE : BB_ATOMIC;
    instruction->is_conditional =
        tests_bit || (word & 0x7e000000) == 0x34000000 || (word & 0xff000000) == 0x54000000;
    instruction->ends_block = is_direct || (word & 0xfe000000) == 0xd6000000;
    instruction->needs_stub = form >= STORE_EXCLUSIVE;
    instruction->target = NULL;
    if (is_direct) {
        instruction->target = code + 4 * signed_field(word, 0, 26);
    } else if (instruction->is_conditional) {
        instruction->target = code + 4 * signed_field(word, 5, tests_bit ? 14 : 19);
    }
    return true;
}

/* An entry is ADRP X16 and LDR X17, [X16, offset], perhaps after a BTI. */
const char *bb_linked_function(const char *code) {
    code += word_at(code) == 0xd503245f ? sizeof(uint32_t) : 0;
    uint32_t page = word_at(code);
    if ((page & 0x9f00001f) != 0x90000010) {
        return NULL;
    }
    uint32_t load = word_at(code + sizeof page);
    int64_t pages = signed_field(page, 5, 19) * 4 + (page >> 29 & 3);
    uintptr_t entry =
        (((uintptr_t)code >> 12) + (uintptr_t)pages) << 12 | (load >> 10 & 0xfff) * sizeof(void *);
    return (load & 0xffc003ff) == 0xf9400211 ? *(const char *const *)entry : NULL;
}

static void emit(char **cursor, uint32_t word) {
    memcpy(*cursor, &word, sizeof word);
    *cursor += sizeof word;
}

/* With the size and the base register of `original`. */
static uint32_t plain_access(uint32_t operation, uint32_t original, uint32_t data) {
    return operation | (original & 0xc00003e0) | data;
}

static uint32_t arithmetic(uint32_t operation, uint32_t result, uint32_t left, uint32_t right) {
    return operation | right << 16 | left << 5 | result;
}

static uint32_t jump(const char *from, const char *to) {
    return op_branch | ((uint32_t)((to - from) / 4) & 0x03ffffff);
}

void bb_weaken_in_place(char *code, size_t bytes) {
    (void)bytes;
    uint32_t word = word_at(code);
    enum form form = form_of(word);
    emit(&code,
         form == FENCE ? op_nop : plain_access(form == LOAD ? op_load : op_store, word, word & 31));
}

/* The first register from `first` on that the instruction does not name. */
static uint32_t spare_register(uint32_t word, uint32_t first) {
    while (first == (word & 31) || first == (word >> 5 & 31) || first == (word >> 16 & 31)) {
        first++;
    }
    return first;
}

/* It borrows two registers, and leaves the flags alone. */
static bool emit_plain_atomic(char **cursor, uint32_t word) {
    const uint32_t operations[] = {op_add, op_clear, op_exclusive_or, op_or};
    uint32_t operand = word >> 16 & 31;
    uint32_t data = word & 31;
    uint32_t old = spare_register(word, FIRST_SPARE);
    uint32_t work = spare_register(word, old + 1);
    uint32_t operation = word >> 12 & 15;
    bool compares = form_of(word) == COMPARE_AND_SWAP;
    if ((word >> 5 & 31) == ZERO ||
        (!compares && operation >= BB_LENGTH(operations) && operation != SWAP_OPERATION)) {
        return false;
    }
    emit(cursor, op_push_pair | work << 10 | old);
    emit(cursor, plain_access(op_load, word, old));
    if (compares) {
        uint32_t unused_bits = 64 - (8U << (word >> 30));
        emit(cursor, arithmetic(op_exclusive_or, work, old, operand));
        emit(cursor, arithmetic(op_or, work, ZERO, work) | unused_bits << 10);
        emit(cursor, op_skip_one_unless_zero | work);
        emit(cursor, plain_access(op_store, word, data));
    } else if (operation == SWAP_OPERATION) {
        emit(cursor, plain_access(op_store, word, operand));
    } else {
        emit(cursor, arithmetic(operations[operation], work, old, operand));
        emit(cursor, plain_access(op_store, word, work));
    }
    emit(cursor, arithmetic(op_or, compares ? operand : data, ZERO, old));
    emit(cursor, op_pop_pair | work << 10 | old);
    return true;
}

size_t bb_weaken_in_stub(char *code, size_t bytes, char *stub) {
    uint32_t word = word_at(code);
    char *cursor = stub;
    if (form_of(word) == STORE_EXCLUSIVE) {
        emit(&cursor, plain_access(op_store, word, word & 31));
        emit(&cursor, arithmetic(op_or, word >> 16 & 31, ZERO, ZERO));
    } else if (form_of(word) == PAIR || !emit_plain_atomic(&cursor, word)) {
        return 0;
    }
    emit(&cursor, jump(cursor, code + bytes));
    emit(&code, jump(code, stub));
    return (size_t)(cursor - stub);
}
